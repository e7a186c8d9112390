"""The migration from format version 1, whose pickles hold boxscore's internals as they were.

Nothing here is imported until such a pickle is opened. boxscore._old_modules leads pickle here.
"""
