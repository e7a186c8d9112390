__version__ = "1.8.1"
__author__ = "boxscore"
