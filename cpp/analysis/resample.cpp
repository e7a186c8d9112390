// The bootstrap: each class is ranked once, then traced again under each set of image weights.
#include "curves/accumulate.h"

namespace boxscore {
namespace {

// Neighbours in the ranking from one image with one score, among them an eventful one. Copies of
// the image would repeat them as a block, since tied scores rank image by image.
struct Block {
    uint32_t image;
    uint32_t plain_before;  // plain false positives ranked above it, other blocks' aside
    uint32_t plain_within;
    uint32_t events_end;
};

struct ClassState {
    std::vector<uint32_t> positive_images, plain_images;
    std::vector<Block> blocks;
    std::vector<Event> events;  // with plain_before counted within the block
};

struct Scratch {
    explicit Scratch(Interpolation interpolation) : curve(interpolation) {}
    Curve curve;
    Column<Ranked> ranked, spare;
    Column<uint32_t> plain_totals;
    Column<Event> events;
};

void add_detections(const Matches& matches, const Verdicts& verdicts,
                    std::span<const Ranked> ranked, ClassState& cls) {
    for (size_t begin = 0, end = 0; begin < ranked.size(); begin = end) {
        const int32_t image = matches.detections.image[ranked[begin].row];
        const size_t events_before = cls.events.size();
        uint32_t plain = 0;
        for (; end < ranked.size() && ranked[end].key == ranked[begin].key &&
               matches.detections.image[ranked[end].row] == image;
             ++end) {
            const auto verdict =
                static_cast<uint32_t>(matches.detections.verdicts[ranked[end].row]);
            if (verdicts.kind(verdict) == Verdicts::eventful) {
                cls.events.push_back({0, verdict, plain});
            }
            plain += verdicts.kind(verdict) == Verdicts::plain_false;
        }
        if (cls.events.size() == events_before) {
            cls.plain_images.insert(cls.plain_images.end(), plain, image);
        } else {
            cls.blocks.push_back({uint32_t(image), uint32_t(cls.plain_images.size()), plain,
                                  uint32_t(cls.events.size())});
        }
    }
}

// Returns the count of plain false positives.
size_t repeat_events(const ClassState& cls, const uint16_t* weights, Scratch& scratch) {
    scratch.plain_totals.resize(cls.plain_images.size() + 1);
    uint32_t* totals = scratch.plain_totals.data();
    uint32_t total = totals[0] = 0;
    for (const uint32_t image : cls.plain_images) *++totals = total += weights[image];

    scratch.events.clear();
    uint32_t within_blocks = 0, begin = 0;
    for (const Block& block : cls.blocks) {
        for (size_t copy = 0; copy < weights[block.image]; ++copy) {
            for (uint32_t at = begin; at < block.events_end; ++at) {
                Event event = cls.events[at];
                event.plain_before += scratch.plain_totals[block.plain_before] + within_blocks;
                scratch.events.push_back(event);
            }
            within_blocks += block.plain_within;
        }
        begin = block.events_end;
    }
    return total + within_blocks;
}

}  // namespace

Column<double> resample(const Matches& matches, Interpolation interpolation,
                        std::span<const uint16_t> weights, size_t resamples,
                        const Workers& workers) {
    const Verdicts verdicts = matches.verdicts_in(0);
    const Groups truth = matches.truth_by_class(workers);
    const Groups detections = matches.detections_by_class(workers);
    std::vector<PerWorker<Scratch>> scratches;
    for (size_t worker = 0; worker < workers.threads; ++worker)
        scratches.emplace_back(interpolation);

    std::vector<ClassState> classes(matches.classes);
    parallel_for(workers, classes.size(), [&](size_t index, size_t worker) {
        Scratch& scratch = scratches[worker];
        for (const Row row : truth[index]) {
            if (!verdicts.is_positive(matches.truth.verdicts[row])) continue;
            classes[index].positive_images.push_back(matches.truth.image[row]);
        }
        matches.rank(detections[index], scratch.ranked, scratch.spare, {});
        ClassState& cls = classes[index];
        add_detections(matches, verdicts, scratch.ranked, cls);
        // False positives below the last event change nothing but a ramp.
        if (interpolation.kind != Interpolation::ramp)
            cls.plain_images.resize(cls.blocks.empty() ? 0 : cls.blocks.back().plain_before);
    });

    const auto average_precision = [&](const ClassState& cls, const uint16_t* image_weights,
                                       Scratch& scratch) {
        size_t positives = 0;
        for (const uint32_t image : cls.positive_images) positives += image_weights[image];
        if (!positives) return std::nan("");
        const size_t plain = repeat_events(cls, image_weights, scratch);
        scratch.curve.set_positives(positives);
        double total = 0;
        for (size_t threshold = 0; threshold < matches.thresholds; ++threshold) {
            scratch.curve.trace(scratch.events, verdicts.outcomes_at(threshold), plain);
            total += scratch.curve.average_precision();
        }
        return total / double(matches.thresholds);
    };
    Column<double> out(resamples * classes.size());
    parallel_for(workers, resamples, [&](size_t draw, size_t worker) {
        const uint16_t* image_weights = weights.data() + draw * (weights.size() / resamples);
        for (size_t index = 0; index < classes.size(); ++index) {
            out[draw * classes.size() + index] =
                average_precision(classes[index], image_weights, scratches[worker]);
        }
    });
    return out;
}

}  // namespace boxscore
