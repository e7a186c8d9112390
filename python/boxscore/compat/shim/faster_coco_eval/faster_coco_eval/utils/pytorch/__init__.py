from boxscore.compat import provided
from boxscore.compat.faster_coco_eval import torch_dataset, torch_evaluator
from boxscore.compat.faster_coco_eval.torch_dataset import FasterCocoDetection
from boxscore.compat.faster_coco_eval.torch_evaluator import FasterCocoEvaluator

__all__ = ["FasterCocoDetection", "FasterCocoEvaluator"]

provided.provide(__name__, coco_dataset=torch_dataset, coco_eval=torch_evaluator)
