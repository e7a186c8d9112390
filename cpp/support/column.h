// Storage for the big arrays, whose first-touch page faults rival the arithmetic on them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

namespace boxscore {

// Moves a block to a larger one, which starts with the same `bytes_used`. It may be null.
void* reallocate(void* block, size_t bytes, size_t bytes_used, size_t new_bytes);
void release(void* block, size_t bytes);

// Maps in memory that is about to be written, at less cost than a fault for each page.
void prefault(void* start, size_t bytes);

// Gives back the pages of memory that will not be read again.
void discard(void* start, size_t bytes);

inline void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
    __builtin_prefetch(address);
    __asm__ volatile("");  // or GCC drops calls to a function that does nothing but prefetch
#endif
}

// For a row that is about to be read in full; the processor will foresee the rest.
template <class T>
void prefetch_start(std::span<const T> values) {
    const size_t end = std::min<size_t>(values.size(), 512 / sizeof(T));
    for (size_t at = 0; at < end; at += 64 / sizeof(T)) prefetch(&values[at]);
}

// A growable array of plain values. Unlike std::vector, resize() leaves new elements untouched,
// so that the thread that fills them also takes their page faults.
template <class T>
class Column {
    static_assert(std::is_trivially_copyable_v<T>);

  public:
    using value_type = T;

    Column() = default;
    explicit Column(size_t size) { resize(size); }
    Column(size_t size, T fill) { assign(size, fill); }
    Column(Column&& other) noexcept { swap(other); }
    Column& operator=(Column&& other) noexcept {
        swap(other);
        return *this;
    }
    ~Column() {
        if (data_) release(data_, capacity_ * sizeof(T));
    }

    size_t size() const { return size_; }
    size_t capacity() const { return capacity_; }
    bool empty() const { return size_ == 0; }
    T* data() { return data_; }
    const T* data() const { return data_; }
    T* begin() { return data_; }
    const T* begin() const { return data_; }
    T* end() { return data_ + size_; }
    const T* end() const { return data_ + size_; }
    T& back() { return data_[size_ - 1]; }
    T& operator[](size_t index) { return data_[index]; }
    const T& operator[](size_t index) const { return data_[index]; }

    void clear() { size_ = 0; }

    void reserve(size_t capacity) {
        if (capacity <= capacity_) return;
        data_ = static_cast<T*>(
            reallocate(data_, capacity_ * sizeof(T), size_ * sizeof(T), capacity * sizeof(T)));
        capacity_ = capacity;
    }

    void resize(size_t size) {
        if (size > capacity_) reserve(std::max(size, 2 * capacity_));
        size_ = size;
    }

    // resize(), for elements that are all about to be written.
    void make_room(size_t size) {
        resize(size);
        prefault(data_, size * sizeof(T));
    }

    void assign(size_t size, T fill) {
        make_room(size);
        std::fill_n(data_, size, fill);
    }

    // Adds `count` uninitialised elements and returns the first.
    T* extend(size_t count) {
        resize(size_ + count);
        return data_ + size_ - count;
    }

    void push_back(T value) { *extend(1) = value; }
    void append(const T* values, size_t count) { std::copy_n(values, count, extend(count)); }

    // Grows to `size` with copies of `fill`; never shrinks.
    void pad(size_t size, T fill = {}) {
        if (const size_t old = size_; size > old) std::fill_n(extend(size - old), size - old, fill);
    }

  private:
    void swap(Column& other) {
        std::swap(data_, other.data_);
        std::swap(size_, other.size_);
        std::swap(capacity_, other.capacity_);
    }

    T* data_ = nullptr;
    size_t size_ = 0;
    size_t capacity_ = 0;
};

}  // namespace boxscore
