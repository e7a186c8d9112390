"""Error types and ten slices against hotcoco's, after each has evaluated the `boxes` workload."""

import hotcoco
from calls import seconds
from workloads import prepare

import boxscore

if __name__ == "__main__":
    truth, detections = (str(prepare("boxes") / name) for name in ("gt.json", "dt.json"))
    result, coco = boxscore.evaluate(truth, detections), hotcoco.COCO(truth)
    peer = hotcoco.COCOeval(coco, coco.loadRes(detections), "bbox")
    peer.evaluate()
    ids = sorted(coco.getImgIds())
    tenths = {str(at): ids[at::10] for at in range(10)}
    print("| Analysis | boxscore, ms | hotcoco, ms | Speed-up |\n| --- | --: | --: | --: |")
    for name, *calls in (
        ("`errors()`", result.errors, peer.tide_errors),
        ("Ten slices", lambda: result.slices(tenths), lambda: peer.slice_by(tenths)),
    ):
        mine, other = map(seconds, calls)
        print(f"| {name} | {mine * 1e3:,.0f} | {other * 1e3:,.0f} | {other / mine:.1f}x |")
