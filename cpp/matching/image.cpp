#include "matching/image.h"

#include "geometry/registry.h"
#include "matching/rows_by_image.h"

namespace boxscore {
namespace {

// Rows are measured cell by cell, in an order that the processor cannot foresee.
void prefetch_geometry(const Table& table, Row row) {
    if (!table.boxes.empty()) prefetch(table.box(row));
    if (!table.areas.empty()) prefetch(&table.areas[row]);
    if (!table.masks.begin.empty()) prefetch(&table.masks.begin[row]);
    if (!table.coordinates.begin.empty()) prefetch(&table.coordinates.begin[row]);
}

struct ImageRows {
    Column<Row> truth, detections;
};

}  // namespace

Image::Image(const Scene& scene)
    : geometry(geometry_of(scene)),
      scene_(scene),
      cell_of_(scene.classes, -1),
      quotas_(scene.classes + 1) {}

void Image::load(size_t image, std::span<const Row> truth_rows,
                 std::span<const Row> detection_rows) {
    for (const Cell& cell : cells) cell_of_[cell.cls] = -1;
    cells.clear();
    position = image;
    deal_truth(truth_rows);
    rank_detections(detection_rows);
    deal_detections();
    geometry->load(scene_.image_size(image));
    if (scene_.rules.skips_empty) skip_empty_detections();
    excuse_partly_labelled();
}

inline int32_t Image::cell_for(int32_t cls) {
    if (cell_of_[cls] < 0) {
        cell_of_[cls] = static_cast<int32_t>(cells.size());
        cells.push_back({cls, {}, {}});
    }
    return cell_of_[cls];
}

void Image::deal_truth(std::span<const Row> rows) {
    const Side& side = scene_.truth;
    Objects& objects = geometry->truth;
    places_.clear();
    for (const Row row : rows) {
        prefetch_geometry(side, row);
        prefetch(&side.flags[row]), prefetch(&side.cls.codes[row]);
    }
    for (const Row row : rows) {
        const int32_t cls = side.cls[row];
        const bool unseen =
            scene_.rules.skips_empty && side.has(row, flag::has_area) && !(side.areas[row] > 0);
        places_.push_back(cls < 0 || unseen ? -1 : cell_for(cls));
        if (places_.back() >= 0) ++cells[places_.back()].truth.end;
    }
    size_t total = 0;
    for (Cell& cell : cells) total += std::exchange(cell.truth, {total, total}).end;
    objects.rows.resize(total);
    for (size_t at = 0; at < rows.size(); ++at) {
        if (places_[at] >= 0) objects.rows[cells[places_[at]].truth.end++] = rows[at];
    }
}

void Image::rank_detections(std::span<const Row> rows) {
    const Side& side = scene_.detections;
    Findings& findings = geometry->detections.findings;
    ranked_.resize(rows.size());
    for (size_t at = 0; at < rows.size(); ++at) {
        const Row row = rows[at];
        const bool scored = !side.scores.empty() && side.has(row, flag::has_score);
        const double score = scored ? side.scores[row] : std::nan("");
        if (std::isnan(score)) findings.note(scored ? "nan_score" : "no_score", row);
        prefetch_geometry(side, row);
        ranked_[at] = {rank_key(score), 0, row};
    }
    sort_ranked(ranked_, scratch_);
    ranked_.resize(std::min(ranked_.size(), scene_.rules.image_cap));
}

void Image::deal_detections() {
    for (const int32_t cls : scene_.absent_classes[position]) cell_for(cls);
    Quota* const quotas = quotas_.data() + 1;
    const size_t count = ranked_.size();
    // From here on, an item's tiebreak is its rank within its class.
    places_.resize(count);
    for (size_t at = 0; at < count; ++at) {
        places_[at] = scene_.detections.cls[ranked_[at].row];
        ranked_[at].tiebreak = quotas[places_[at]].end++;
    }
    present_.resize(count);
    size_t kinds = 0;
    for (size_t at = 0; at < count; ++at) {
        present_[kinds] = places_[at];
        kinds += ranked_[at].tiebreak == 0;
    }
    present_.resize(kinds);

    Row total = 0;
    for (const int32_t cls : present_) {
        const size_t size =
            std::min<size_t>(std::exchange(quotas[cls].end, 0), scene_.rules.cell_cap);
        if (cls < 0 || (scene_.rules.only_listed_classes && cell_of_[cls] < 0)) continue;
        const Row begin = std::exchange(total, total + Row(size));
        quotas[cls] = {begin, total};
        const int32_t cell = cell_for(cls);
        cells[cell].detections = {begin, total};
    }
    Column<Row>& rows = geometry->detections.rows;
    rows.resize(total);
    ranks.resize(total);
    for (size_t at = 0; at < count; ++at) {
        const Quota quota = quotas[places_[at]];
        const Row rank = ranked_[at].tiebreak, place = quota.begin + rank;
        if (place < quota.end) rows[place] = ranked_[at].row, ranks[place] = rank;
    }
    for (const int32_t cls : present_) quotas[cls] = {};
}

void Image::skip_empty_detections() {
    Objects& detections = geometry->detections;
    for (size_t at = 0; at < detections.size(); ++at) {
        // As in deal_truth(), except that broken output stays a false positive.
        if (detections.areas[at] == 0 && !(detections.traits[at] & Objects::broken)) {
            detections.traits[at] = Objects::broken | Objects::ignored;
        }
    }
}

void Image::excuse_partly_labelled() {
    Objects& detections = geometry->detections;
    for (const int32_t cls : scene_.partly_labelled_classes[position]) {
        if (cell_of_[cls] < 0) continue;
        const Range range = cells[cell_of_[cls]].detections;
        for (size_t at = range.begin; at < range.end; ++at)
            detections.traits[at] |= Objects::ignored;
    }
}

Workers workers_for(const Scene& scene, const Workers& available) {
    const size_t least = similarity_named(scene.rules.similarity).rows_per_thread;
    return available.for_work(scene.truth.size() + scene.detections.size(), least);
}

void for_each_image(const Scene& scene, const Workers& workers,
                    const std::function<void(size_t, size_t)>& visit) {
    const size_t batch = std::clamp<size_t>(scene.images / (16 * workers.threads), 1, 64);
    parallel_for(workers, (scene.images + batch - 1) / batch, [&](size_t task, size_t worker) {
        const size_t end = std::min(scene.images, (task + 1) * batch);
        for (size_t position = task * batch; position < end; ++position) visit(position, worker);
    });
}

SceneFindings visit_images(const Scene& scene, const Workers& workers,
                           const std::function<void(Image&, size_t)>& visit) {
    const RowsByImage truth(workers, scene.truth.image, scene.images);
    const RowsByImage detections(workers, scene.detections.image, scene.images);
    std::vector<PerWorker<ImageRows>> scratch(workers.threads);
    std::vector<std::unique_ptr<Image>> images(workers.threads);
    // The detections' columns are then read from start to end, which the processor can foresee.
    const Column<int32_t> order = detections.images_in_order();
    for_each_image(scene, workers, [&](size_t turn, size_t worker) {
        const size_t position = order[turn];
        const auto truth_rows = truth.rows(position, scratch[worker].truth);
        const auto detection_rows = detections.rows(position, scratch[worker].detections);
        if (truth_rows.empty() && detection_rows.empty()) return;
        if (!images[worker]) images[worker] = std::make_unique<Image>(scene);
        images[worker]->load(position, truth_rows, detection_rows);
        visit(*images[worker], worker);
    });

    SceneFindings findings;
    for (const auto& image : images) {
        if (!image) continue;
        findings.truth.add(image->geometry->truth.findings);
        findings.detections.add(image->geometry->detections.findings);
    }
    return findings;
}

}  // namespace boxscore
