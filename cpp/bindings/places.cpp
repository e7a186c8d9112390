#include "bindings/places.h"

namespace boxscore {

Places::Key Places::Key::of(py::handle id) {
    const Py_hash_t hash = py::hash(id);
    int overflow;
    return {hash, PyLong_CheckExact(id.ptr()) &&
                      PyLong_AsLongLongAndOverflow(id.ptr(), &overflow) == hash};
}

// Fetches the slots of several ids before it visits any, as they lie far apart.
void Places::for_each_key(const py::tuple& ids, auto visit) const {
    std::array<Key, 32> keys;
    for (size_t first = 0, count = ids.size(); first < count; first += keys.size()) {
        const size_t size = std::min(keys.size(), count - first);
        PyObject* const* const items = &PyTuple_GET_ITEM(ids.ptr(), first);
        for (size_t at = 0; at < size; ++at) {
            keys[at] = Key::of(items[at]);
            prefetch(&slots_[home(keys[at].hash)]);
        }
        for (size_t at = 0; at < size; ++at) visit(first + at, items[at], keys[at]);
    }
}

Places::Places(const py::object& ids) {
    const py::tuple all(ids);
    make_room(all.size());
    for_each_key(all,
                 [&](size_t at, py::handle id, Key key) { slot_for(id, key).place = int32_t(at); });
}

py::array Places::find_all(const py::object& ids) const {
    const py::tuple all(ids);
    py::array_t<int32_t> found(all.size());
    for_each_key(all, [this, out = found.mutable_data()](size_t at, py::handle id, Key key) {
        out[at] = slots_[search(id, key)].place;
    });
    return found;
}

int32_t Places::add(py::handle id) {
    Slot& slot = slot_for(id, Key::of(id));
    return slot.place = slot.place < 0 ? slot.id_at : slot.place;
}

size_t Places::home(Py_hash_t hash) const {
    return (uint64_t(hash) * 0x9E3779B97F4A7C15 >> 32) * slots_.size() >> 32;
}

size_t Places::search(py::handle id, Key key) const {
    for (size_t at = home(key.hash);; at = at + 1 < slots_.size() ? at + 1 : 0) {
        const Slot slot = slots_[at];
        if (slot.place < 0) return at;
        if (slot.hash != key.hash) continue;
        if (slot.is_own_hash && key.is_own_hash) return at;
        const size_t count = ids_.size();
        const bool equal = id.equal(ids_[size_t{slot.id_at}]);
        // Comparing can run Python code, and so another thread, which may have moved the slots.
        if (ids_.size() != count) return search(id, key);
        if (equal) return at;
    }
}

Places::Slot& Places::slot_for(py::handle id, Key key) {
    if (3 * ids_.size() >= 2 * slots_.size()) make_room(2 * ids_.size());
    Slot& slot = slots_[search(id, key)];
    if (slot.place < 0) {
        slot = {key.hash, -1, uint32_t(ids_.size()), key.is_own_hash};
        ids_.append(id);
    }
    return slot;
}

void Places::make_room(size_t count) {
    const Column<Slot> old = std::exchange(slots_, {2 * count + 8, Slot{}});
    for (const Slot& slot : old) {
        if (slot.place < 0) continue;
        size_t at = home(slot.hash);
        while (slots_[at].place >= 0) at = (at + 1) % slots_.size();
        slots_[at] = slot;
    }
}

namespace {

int32_t known_place(const Places& places, const py::object& id) {
    if (const int32_t place = places.find(id); place >= 0) return place;
    py::set_error(PyExc_KeyError, py::make_tuple(id));
    throw py::error_already_set();
}

// None unless each is an int, and no subclass of it, that fits in 64 bits.
py::object integers_of(const py::list& ids) {
    Column<int64_t> integers(ids.size());
    for (size_t at = 0; at < integers.size(); ++at) {
        PyObject* const id = PyList_GET_ITEM(ids.ptr(), at);
        int overflow = !PyLong_CheckExact(id);
        if (!overflow) integers[at] = PyLong_AsLongLongAndOverflow(id, &overflow);
        if (overflow) return py::none();
    }
    return to_numpy(std::move(integers));
}

}  // namespace

void register_places(py::module_& module) {
    module.def("integers_of", &integers_of);
    py::class_<Places>(module, "Places")
        .def(py::init<const py::object&>())
        .def("__len__", [](const Places& places) { return places.ids().size(); })
        .def("__iter__", [](const Places& places) { return py::iter(places.ids()); })
        .def("__contains__",
             [](const Places& places, const py::object& id) { return places.find(id) >= 0; })
        .def("__getitem__", &known_place)
        .def("add", &Places::add)
        .def("of", &Places::find_all);
}

}  // namespace boxscore
