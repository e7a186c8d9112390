// One worked example under every similarity. Each image has two squares of side 20, and three
// detections. Best first, those are: the first square moved by 5, a miss, and the second square.
#include <numeric>

#include "analysis/confusion.h"
#include "analysis/pairs.h"
#include "analysis/reasons.h"
#include "checks/checks.h"
#include "geometry/registry.h"
#include "matching/nms.h"

namespace boxscore::checks {
namespace {

struct Example {
    std::string similarity;
    std::vector<double> parameters;
    double moved_overlap;
};

std::vector<Example> examples() {
    // 15 x 20 pixels are shared, of 500.
    const double iou = 0.6;
    // The image's diagonal is 100, so a boundary is 2 wide and has 144 pixels. The boundaries
    // share 15 x 2 pixels at the top, and as many at the bottom.
    const double boundary_iou = 60.0 / (144 + 144 - 60);
    // exp(-distance^2 / (2 x area x (2 sigma)^2))
    const auto oks = [](double area) { return std::exp(-25 / (2 * area * 0.25)); };
    // For equal variances, the Bhattacharyya distance is distance^2 / (8 x variance).
    const double probiou = 1 - std::sqrt(1 - std::exp(-25 / (8 * 400 / 12.0)) + 1e-7);
    return {{"bbox", {}, iou},
            {"segm", {}, iou},
            {"boundary", {0.02}, boundary_iou},
            {"keypoints", {0.25}, oks(400)},
            {"labelled_keypoints", {0.25}, oks(400)},
            {"box_scaled_keypoints", {0.25}, oks(0.53 * 400)},
            {"obb", {}, iou},
            {"rectangles", {}, iou},
            {"probiou", {}, probiou}};
}

std::string list_of(std::initializer_list<int> numbers) {
    std::string text = "[";
    for (const int number : numbers) text += std::to_string(number) + ',';
    text.back() = ']';
    return text;
}

// The fields of a record. The reader puts "keypoints" in the column that rotated boxes use too.
std::string square_at(int x, int y, const Example& example) {
    const std::string corners = list_of({x, y, x + 20, y, x + 20, y + 20, x, y + 20});
    const std::string box = R"("area":400,"bbox":)" + list_of({x, y, 20, 20});
    const Similarity::Input input = similarity_named(example.similarity).input;
    if (input == Similarity::Input::boxes) return box;
    if (input == Similarity::Input::masks) return box + R"(,"segmentation":[)" + corners + ']';
    const bool pose = example.similarity.ends_with("keypoints");
    return box + R"(,"keypoints":)" + (pose ? list_of({x, y, 2}) : corners);
}

// Half of the images are of class 0, so that a team of threads shares its curve.
class ExampleScene : public Scene {
  public:
    ExampleScene(const Example& example, size_t image_count) : positions_(image_count) {
        images = image_count;
        classes = 4;
        rules.similarity = example.similarity;
        rules.parameters = example.parameters;
        rules.thresholds = {0.25, 0.99};
        rules.size_ranges = {{0, 1e10}};
        std::iota(positions_.begin(), positions_.end(), 0);
        for (size_t image = 0; image < images; ++image) sizes_.insert(sizes_.end(), {60, 80});
        image_sizes = sizes_;
        const auto at = [&](int x, int y) { return square_at(x, y, example); };
        fill(truth, truth_columns_, {at(2, 2), at(55, 35)});
        fill(detections, detection_columns_, {at(7, 2), at(55, 2), at(55, 35)});
    }

    Matches matches(const SceneMatches& found) const {
        return {{truth.image, truth.cls, found.truth_verdicts},
                {detections.image, detections.cls, found.detection_verdicts},
                detections.scores,
                found.ranks,
                found.outcomes,
                classes,
                1,
                rules.thresholds.size()};
    }

  private:
    void fill(Side& side, Columns& columns, const std::vector<std::string>& squares) {
        std::string list = "[";
        for (size_t image = 0; image < images; ++image) {
            const std::string ids = R"({"image_id":)" + std::to_string(image) +
                                    R"(,"category_id":)" + "01020310"[image % 8];
            for (size_t at = 0; at < squares.size(); ++at) {
                const size_t score = 900'000 - 100'000 * at + image * 7919 % 90'000;
                list += ids + R"(,"score":0.)" + std::to_string(score) + ',' + squares[at] + "},";
            }
        }
        columns = read_records(list);
        static_cast<Table&>(side) = columns.view();
        // Codes are given in order of first appearance, so they equal these ids.
        side.image = {columns.images, positions_};
        side.cls = {columns.classes, positions_};
    }

    Columns truth_columns_, detection_columns_;
    std::vector<int32_t> positions_;
    std::vector<double> sizes_;
};

bool all_near(std::span<const double> values, double expected) {
    return !values.empty() &&
           std::ranges::all_of(values, [&](double value) { return near(value, expected); });
}

void check_curves(const ExampleScene& scene) {
    const std::string& topic = scene.rules.similarity;
    const SceneMatches found = match(scene, four_threads, false);
    const Matches matches = scene.matches(found);
    const Panel panels[] = {{0, 100}};
    const Curves curves = accumulate(matches, {}, panels, false, four_threads);
    const std::span<const double> ap = curves.precision;
    // Hit, miss, hit: precision is 1 up to half recall, and then 2/3.
    check(all_near(ap.first(scene.classes), 5.0 / 6), topic, "AP at the low threshold");
    // Miss, miss, hit: precision is 1/3 up to half recall.
    check(all_near(ap.last(scene.classes), 1.0 / 6), topic, "AP at the high threshold");

    const Column<Row> ranked = rank_all(matches, four_threads);
    const auto place = [&](Row row) {
        return std::pair(matches.detections.cls[row], -matches.scores[row]);
    };
    check(ranked.size() == 3 * scene.images && std::ranges::is_sorted(ranked, {}, place), topic,
          "detections are ranked by class and score");
}

void check_analyses(const ExampleScene& scene, double moved_overlap) {
    const std::string& topic = scene.rules.similarity;
    Column<uint8_t> reasons;
    const SceneMatches found = match_with_reasons(scene, four_threads, reasons);
    bool right = true;
    for (size_t image = 0; image < scene.images; ++image) {
        right &= found.partners[3 * image] == int32_t(2 * image) &&
                 near(found.partner_overlaps[3 * image], moved_overlap);
    }
    check(right, topic, "the moved square's partner and overlap");
    check(overlapping_pairs(scene, 0.25, four_threads).overlaps.size() == 2 * scene.images, topic,
          "two pairs overlap in each image");

    const Matches matches = scene.matches(found);
    const Column<int64_t> counts = count_confusions(scene, matches, 0, four_threads);
    check(counts[0] == int64_t(scene.images), topic, "the hits of class 0");
    const std::vector<uint16_t> weights(4 * scene.images, 2);
    check(all_near(resample(matches, {}, weights, 4, four_threads), 5.0 / 6), topic,
          "AP with each image counted twice");
}

}  // namespace

void check_scoring() {
    for (const Example& example : examples()) {
        // Sorting and grouping need many rows to use threads, and do not depend on the geometry.
        const size_t images = example.similarity == "bbox"
                                  ? 56'000
                                  : 8 * (similarity_named(example.similarity).rows_per_thread / 10);
        ExampleScene scene(example, images);
        check_curves(scene);
        scene.rules.thresholds.pop_back();
        check_analyses(scene, example.moved_overlap);
        if (example.similarity == "bbox" || example.similarity == "obb") {
            const Column<bool> suppressed = find_suppressed(scene, four_threads, 0.1);
            check(std::ranges::count(suppressed, false) == ptrdiff_t(3 * images),
                  example.similarity, "detections that are apart are all kept");
        }
    }
}

}  // namespace boxscore::checks
