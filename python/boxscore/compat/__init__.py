"""pycocotools' interface: the only place with camelCase and print()."""
