#include "checks/checks.h"

int main() {
    using namespace boxscore::checks;
    check_reading();
    check_scoring();
    std::printf("%d passed, %d failed\n", passed, failed);
    return failed != 0;
}
