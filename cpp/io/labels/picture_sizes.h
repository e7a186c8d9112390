// The sizes of pictures, from their headers alone.
#pragma once

#include "io/source.h"
#include "support/parallel.h"

namespace boxscore {

// Each picture's height and width, after any Exif rotation. NaN unless it is a readable JPEG, or a
// PNG with no Exif data.
Column<double> read_picture_sizes(std::span<const Source> sources, const Workers& workers);

}  // namespace boxscore
