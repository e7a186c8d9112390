// Every similarity that the core can measure, by name.
#pragma once

#include "geometry/geometry.h"

namespace boxscore {

struct Similarity {
    enum class Input { boxes, masks, coordinates };

    std::string_view name;
    std::unique_ptr<Geometry> (*make)(const Scene&);
    Input input;             // the column of a Table that it measures
    size_t rows_per_thread;  // fewer are not worth starting a thread for
};

// Throws InputError for an unknown name.
const Similarity& similarity_named(std::string_view name);

inline std::unique_ptr<Geometry> geometry_of(const Scene& scene) {
    return similarity_named(scene.rules.similarity).make(scene);
}

}  // namespace boxscore
