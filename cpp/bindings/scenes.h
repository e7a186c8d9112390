// A view of boxscore.scene.Scene.
#pragma once

#include "bindings/common.h"
#include "geometry/scene.h"

namespace boxscore {

class SceneView : public Scene {
  public:
    explicit SceneView(const py::object& scene);

  private:
    Views views_;
};

}  // namespace boxscore
