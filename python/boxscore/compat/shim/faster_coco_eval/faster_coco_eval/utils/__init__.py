from boxscore.compat import provided

provided.provide(__name__)
