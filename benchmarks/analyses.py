"""Jobs for the analyses, against hotcoco's. Each library has evaluated before the clock starts."""

import pkgutil

import boxscore


def analysis(library, folder, workload, name):
    truth, detections = str(folder / "gt.json"), str(folder / "dt.json")
    ids = sorted(boxscore.COCO(truth).getImgIds())
    tenths = {str(at): ids[at::10] for at in range(10)}
    if library == "boxscore":
        # Imports are outside the clock.
        for module in pkgutil.iter_modules(boxscore.analysis.__path__):
            getattr(boxscore.analysis, module.name)
        result = boxscore.evaluate(truth, detections, iou_type=workload.iou_type)
        calls = {
            "errors": result.errors,
            "ten slices": lambda: result.slices(tenths),
            "confusion": lambda: result.confusion_matrix(0.25),
            "calibration": result.calibration,
            "suspect labels": result.suspect_labels,
            "LRP": result.lrp,
            "match table": result.matches,
            "interval": result.confidence_interval,
        }
    else:
        import hotcoco

        loaded = hotcoco.COCO(truth)
        peer = hotcoco.COCOeval(loaded, loaded.loadRes(detections), workload.iou_type)
        peer.evaluate()
        calls = {
            "errors": peer.tide_errors,
            "ten slices": lambda: peer.slice_by(tenths),
            "confusion": lambda: peer.confusion_matrix(min_score=0.25),
            "calibration": peer.calibration,
        }
    call = calls[name]

    def run():
        call()
        return 0  # the tests compare the answers

    return run
