"""The interface of lvis 0.5.3."""
