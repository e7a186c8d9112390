from boxscore.compat import provided
from boxscore.compat.faster_coco_eval import coco, cocoeval, mask
from boxscore.compat.faster_coco_eval.coco import COCO
from boxscore.compat.faster_coco_eval.cocoeval import COCOeval_faster

__all__ = ["COCO", "COCOeval_faster"]

provided.provide(__name__, coco=coco, cocoeval=cocoeval, faster_eval_api=cocoeval, mask=mask)
