"""The interface of faster_coco_eval 1.8.1."""
