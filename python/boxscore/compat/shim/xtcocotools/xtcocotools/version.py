__version__ = short_version = "1.14.3"
