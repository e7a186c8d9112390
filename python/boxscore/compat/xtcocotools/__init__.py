"""The interface of xtcocotools 1.14.3."""
