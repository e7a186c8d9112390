#include "geometry/registry.h"

namespace boxscore {

using Factory = std::unique_ptr<Geometry>(const Scene&);
Factory box_geometry, mask_geometry, pose_geometry, labelled_pose_geometry,
    box_scaled_pose_geometry, boundary_geometry, rotated_geometry, rectangle_geometry,
    probiou_geometry;

const Similarity& similarity_named(std::string_view name) {
    using enum Similarity::Input;
    static constexpr Similarity all[] = {
        {"bbox", box_geometry, boxes, 4000},
        {"segm", mask_geometry, masks, 300},
        {"keypoints", pose_geometry, coordinates, 4000},
        {"labelled_keypoints", labelled_pose_geometry, coordinates, 4000},
        {"box_scaled_keypoints", box_scaled_pose_geometry, coordinates, 4000},
        {"boundary", boundary_geometry, masks, 300},
        {"obb", rotated_geometry, coordinates, 2000},
        {"rectangles", rectangle_geometry, coordinates, 2000},
        {"probiou", probiou_geometry, coordinates, 2000},
    };
    const auto found = std::ranges::find(all, name, &Similarity::name);
    if (found == std::end(all)) throw InputError("unknown similarity " + std::string(name));
    return *found;
}

}  // namespace boxscore
