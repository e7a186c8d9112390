// Records that have been handed out to a client, which may edit them at any depth.
#include <unordered_map>

#include "bindings/common.h"
#include "io/bytes.h"

namespace boxscore {
namespace {

// What a record's dicts, lists and small arrays held at one moment. It keeps those objects alive,
// so an equal address means the same object.
class Snapshot {
  public:
    // Containers that are nested deeper than `depth` count as plain values.
    Snapshot(py::handle record, size_t depth) {
        objects_.reserve(120);
        containers_.reserve(8);
        add(record.ptr(), depth);
        for (size_t at = 0; at < containers_.size(); ++at) {
            const Container parent = containers_[at];
            if (is_array(parent.object)) continue;
            const size_t first = objects_.size();
            each_item(parent.object, [&](PyObject* item) { add(item, parent.depth - 1); });
            containers_[at].first = first, containers_[at].size = objects_.size() - first;
        }
    }

    const py::object& record() const { return objects_[0]; }

    bool is_edited() const {
        return std::ranges::any_of(containers_, [&](const Container& each) {
            if (is_array(each.object)) {
                return bytes_of(each.object) !=
                       std::string_view(bytes_).substr(each.first, each.size);
            }
            size_t count = 0;
            bool differs = false;
            each_item(each.object, [&](PyObject* item) {
                differs |= count >= each.size || item != objects_[each.first + count].ptr();
                ++count;
            });
            return differs || count != each.size;
        });
    }

    // Whether anyone else can reach a part of an unedited record. Each part is held once by this
    // snapshot and, unless it is the record itself, once by its parent.
    bool is_held() const {
        return std::ranges::any_of(containers_, [&](const Container& each) {
            return Py_REFCNT(each.object) > (each.object == record().ptr() ? 1 : 2);
        });
    }

    void shrink() { objects_.shrink_to_fit(); }

  private:
    struct Container {
        PyObject* object;
        size_t first, size;  // in objects_, or in bytes_ for an array
        size_t depth;        // that is left to watch
    };

    BOXSCORE_ALWAYS_INLINE void add(PyObject* object, size_t depth) {
        objects_.emplace_back(py::reinterpret_borrow<py::object>(object));
        if (!PyFloat_CheckExact(object) && depth) add_container(object, depth);
    }

    void add_container(PyObject* object, size_t depth) {
        if (PyList_Check(object) || PyDict_Check(object)) {
            containers_.push_back({object, 0, 0, depth});
        } else if (is_array(object) && bytes_of(object).size() <= 64) {
            containers_.push_back({object, bytes_.size(), bytes_of(object).size(), depth});
            bytes_ += bytes_of(object);
        }
    }

    static bool is_array(PyObject* object) {
        static const auto* const array_type = Py_TYPE(py::array().ptr());
        return Py_TYPE(object) == array_type;
    }

    static void each_item(PyObject* container, auto visit) {
        if (PyList_Check(container)) {
            const auto size = static_cast<size_t>(PyList_GET_SIZE(container));
            for (PyObject* item : std::span(PySequence_Fast_ITEMS(container), size)) visit(item);
            return;
        }
        PyObject *key, *value;
        for (Py_ssize_t at = 0; PyDict_Next(container, &at, &key, &value);)
            visit(key), visit(value);
    }

    static std::string_view bytes_of(PyObject* object) {
        const auto array = py::reinterpret_borrow<py::array>(object);
        if (!(array.flags() & py::array::c_style)) return {};
        return {static_cast<const char*>(array.data()), static_cast<size_t>(array.nbytes())};
    }

    std::vector<py::object> objects_;
    std::vector<Container> containers_;
    std::string bytes_;
};

// A record stays for as long as someone holds a part of it, and for good once it is edited. Any
// other is forgotten, since building it again gives the same. No Python code runs while the maps
// are being changed, so the GIL is enough to guard them.
class Ledger {
  public:
    explicit Ledger(size_t depth) : depth_(depth) {}

    size_t size() const { return watched_.size() + edited_.size(); }

    // build(rows) makes those that are not at hand.
    py::list take(const std::vector<Row>& rows, const py::object& build) {
        py::list records(rows.size()), missing;
        std::vector<size_t> places;
        places.reserve(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            const py::handle known = find(rows[at]);
            PyList_SET_ITEM(records.ptr(), at,
                            (known ? known : py::handle(Py_None)).inc_ref().ptr());
            if (!known) places.push_back(at), missing.append(rows[at]);
        }
        if (places.empty()) return records;
        if (watched_.size() >= sweep_at_) sweep();
        const py::list built = build(missing);
        for (size_t at = 0; at < places.size(); ++at) {
            const Row row = rows[places[at]];
            py::handle record = find(row);  // it may be asked for twice, or by another thread
            if (!record) {
                record = PyList_GetItem(built.ptr(), at);
                if (!record) throw py::error_already_set();
                Snapshot& added = watched_.try_emplace(row, record, depth_).first->second;
                if (places.size() > 64) added.shrink();  // so many are likely to be held for long
            }
            records[places[at]] = record;
        }
        return records;
    }

    // Those among `rows` that are edited, by row.
    py::dict edited(const py::object& rows) {
        py::dict found;
        if (!size()) return found;
        const Array<int64_t> wanted(rows);
        for (const int64_t each : span_of(wanted)) {
            const auto row = static_cast<Row>(each);
            const auto watched = watched_.find(row);
            if (watched != watched_.end() ? watched->second.is_edited() : edited_.contains(row)) {
                const auto record = py::reinterpret_borrow<py::object>(find(row));
                found[py::int_(row)] = record;
            }
        }
        return found;
    }

    // (row, record, whether it is edited) for all that cannot be forgotten.
    py::object kept() {
        sweep();
        std::vector<std::tuple<Row, py::object, bool>> all;
        for (const auto& [row, snapshot] : watched_)
            all.emplace_back(row, snapshot.record(), false);
        for (const auto& [row, record] : edited_) all.emplace_back(row, record, true);
        return py::cast(all);
    }

    void keep(Row row, const py::object& record, bool is_edited) {
        is_edited ? void(edited_.try_emplace(row, record))
                  : void(watched_.try_emplace(row, record, depth_));
    }

  private:
    py::handle find(Row row) const {
        if (const auto found = watched_.find(row); found != watched_.end())
            return found->second.record();
        const auto found = edited_.find(row);
        return found == edited_.end() ? py::handle() : found->second.ptr();
    }

    void sweep() {
        std::vector<Snapshot> done;  // freed last, as that can run a client's code
        done.reserve(watched_.size());
        for (auto each = watched_.begin(); each != watched_.end();) {
            auto& [row, snapshot] = *each;
            if (snapshot.is_edited()) {
                edited_.try_emplace(row, snapshot.record());
            } else if (snapshot.is_held()) {
                ++each;
                continue;
            }
            done.push_back(std::move(snapshot));
            each = watched_.erase(each);
        }
        sweep_at_ = 2 * watched_.size();
    }

    size_t depth_, sweep_at_ = 0;
    std::unordered_map<Row, Snapshot> watched_;
    std::unordered_map<Row, py::object> edited_;
};

}  // namespace

void register_ledger(py::module_& module) {
    py::class_<Ledger>(module, "Ledger")
        .def(py::init<size_t>())
        .def("__len__", &Ledger::size)
        .def("take", &Ledger::take)
        .def("edited", &Ledger::edited)
        .def("kept", &Ledger::kept)
        .def("keep", &Ledger::keep);
}

}  // namespace boxscore
