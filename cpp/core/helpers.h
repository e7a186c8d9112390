// The threads that help the calling one, for as long as this object lives.
#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace boxscore {

class Helpers {
  public:
    // Starts work(1) to work(count), or as many as there are threads for. It must not throw.
    Helpers(size_t count, const std::function<void(size_t worker)>& work);
    // Waits for them all.
    ~Helpers();

  private:
    std::vector<std::thread> threads_;
    // Choosing cores for a thread that has ended would choose them for the caller instead.
    std::vector<bool> ended_;
    std::mutex ending_;
};

}  // namespace boxscore
