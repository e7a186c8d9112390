"""pycocotools' interface."""
