"""Stands in for pycocotools while the folder that holds this package is first on the path."""
