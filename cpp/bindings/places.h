// What dict(zip(ids, count())) would hold. With many images, building and searching such dicts was
// the longest stretch of an evaluation that ran on one core.
#pragma once

#include "bindings/common.h"

namespace boxscore {

class Places {
  public:
    Places() = default;
    // An id that comes again gets its last place.
    explicit Places(const py::object& ids);

    // The id's place, or -1.
    int32_t find(py::handle id) const { return slots_[search(id, Key::of(id))].place; }
    py::array find_all(const py::object& ids) const;
    // The id's place. A new one gets the count of those before it.
    int32_t add(py::handle id);

    // Each once, in order of first appearance.
    const py::list& ids() const { return ids_; }

  private:
    struct Key {
        static Key of(py::handle id);
        Py_hash_t hash;
        bool is_own_hash;  // as a plain integer is, so that comparing two needs neither object
    };
    struct Slot {
        Py_hash_t hash = 0;
        int32_t place = -1;
        uint32_t id_at : 31 = 0, is_own_hash : 1 = 0;
    };

    size_t home(Py_hash_t hash) const;
    // The slot that has the id, or the empty one where it would go.
    size_t search(py::handle id, Key key) const;
    Slot& slot_for(py::handle id, Key key);
    void for_each_key(const py::tuple& ids, auto visit) const;
    void make_room(size_t count);

    py::list ids_;
    Column<Slot> slots_ = {8, Slot{}};
};

}  // namespace boxscore
