// Numbers distinct byte strings in order of first appearance.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "support/column.h"

namespace boxscore {

class Interner {
  public:
    int32_t code(std::string_view key) {
        const uint64_t print = fingerprint(key);
        for (size_t at = home(print);; at = (at + 1) & (slots_.size() - 1)) {
            const Slot slot = slots_[at];
            if (slot.code < 0) return add(key, print, at);
            if (slot.print == print && (key.size() < 8 || (*this)[slot.code] == key)) {
                return slot.code;
            }
        }
    }

    // code(), in a few instructions for a short key that is known. Eight bytes must be readable.
    int32_t code_of_padded(std::string_view key) {
        if (const size_t size = key.size(); size - 1 < 7) {
            uint64_t word;
            std::memcpy(&word, key.data(), sizeof word);
            const uint64_t print = (word & ~(~uint64_t{0} << 8 * size)) | uint64_t{size} << 56;
            if (const Slot& slot = slots_[home(print)]; slot.print == print) return slot.code;
        }
        return code(key);
    }

    // Appends the code of each of another's keys, from the one after the last in `codes`.
    void translate(const Interner& other, Column<int32_t>& codes) {
        constexpr size_t ahead = 16;
        for (size_t at = codes.size(); at < other.size(); ++at) {
            if (at + ahead < other.size()) prefetch(&slots_[home(fingerprint(other[at + ahead]))]);
            codes.push_back(code(other[at]));
        }
    }

    void clear() {
        std::ranges::fill(slots_, Slot{});
        keys_.clear();
        ends_.resize(1);
    }

    size_t size() const { return ends_.size() - 1; }
    std::string_view operator[](size_t code) const {
        return {keys_.data() + ends_[code], ends_[code + 1] - ends_[code]};
    }

  private:
    struct Slot {
        uint64_t print = 0;
        int32_t code = -1;
    };
    static constexpr uint64_t golden_ratio = 0x9E3779B97F4A7C15;

    // A key under 8 bytes, as most ids are, is its own fingerprint and needs no comparing.
    static uint64_t fingerprint(std::string_view key) {
        const size_t size = key.size();
        uint64_t print = uint64_t{size} << 56;
        // Loads that overlap cover any length with no loop to mispredict.
        const auto bytes = [&](size_t at, auto word) {
            std::memcpy(&word, key.data() + at, sizeof word);
            return uint64_t{word} << 8 * at;
        };
        if (size == 0) return print;
        if (size < 4)
            return print | bytes(0, uint8_t{}) | bytes(size / 2, uint8_t{}) |
                   bytes(size - 1, uint8_t{});
        if (size < 8) return print | bytes(0, uint32_t{}) | bytes(size - 4, uint32_t{});
        for (size_t at = 0; at < key.size(); at += 8) {
            uint64_t word;
            std::memcpy(&word, key.data() + std::min(at, key.size() - 8), 8);
            print = (print ^ word) * golden_ratio;
            print ^= print >> 32;
        }
        return print | uint64_t{1} << 63;
    }

    size_t home(uint64_t print) const { return print * golden_ratio >> shift_; }

    int32_t add(std::string_view key, uint64_t print, size_t at) {
        const auto code = static_cast<int32_t>(size());
        slots_[at] = {print, code};
        keys_.append(key.data(), key.size());
        ends_.push_back(keys_.size());
        // A small table can afford the room that makes collisions rare.
        if ((size() < 256 ? 8 : 2) * size() > slots_.size()) grow();
        return code;
    }

    void grow() {
        const int doublings = slots_.size() < 1024 ? 2 : 1;
        const Column<Slot> old = std::exchange(slots_, {slots_.size() << doublings, Slot{}});
        shift_ -= doublings;
        for (const Slot& slot : old) {
            if (slot.code < 0) continue;
            size_t at = home(slot.print);
            while (slots_[at].code >= 0) at = (at + 1) & (slots_.size() - 1);
            slots_[at] = slot;
        }
    }

    int shift_ = 64 - 6;
    Column<Slot> slots_ = {64, Slot{}};
    Column<char> keys_;
    Column<size_t> ends_ = {1, 0};
};

// One worker's codes, translated to those of a shared Interner as they are first needed.
class Recoder {
  public:
    template <class Share>
    int32_t operator()(int32_t local, Share&& share) {
        const auto at = static_cast<size_t>(local);
        if (at >= shared_.size()) shared_.resize(2 * at + 1, -1);
        if (shared_[at] < 0) shared_[at] = share();
        return shared_[at];
    }

  private:
    std::vector<int32_t> shared_;
};

}  // namespace boxscore
