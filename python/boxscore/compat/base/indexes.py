"""The dicts of a COCO object, which fetch from its stores only what is asked of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, KeysView
from typing import Any, NamedTuple

from boxscore.compat.base.views import UNREAD, LazyDict
from boxscore.runtime import collector_paused


class Index(LazyDict):
    """`anns`, `imgs` or `imgToAnns`. A store has its `keys`, and can `find` their values."""

    __slots__ = ("unedited_store",)

    def __init__(self, *items: Any, **named: Any) -> None:
        super().__init__(*items, **named)
        self.unedited_store: Any = None
        """None once an item has been added, replaced or removed."""
        self.owner = None

    @classmethod
    def of(cls, store: Any) -> "Index":
        index = cls(UNREAD)
        index.owner = index.unedited_store = store
        return index

    def _items_from(self, owner: Any) -> dict[Any, Any]:
        with collector_paused():
            return dict(zip(owner.keys, owner.find(list(owner.keys)), strict=True))

    def __missing__(self, key: Any) -> Any:
        return store.find((key,))[0] if (store := self.owner) else super().__missing__(key)

    def __contains__(self, key: object) -> bool:
        return bool(store.has(key)) if (store := self.owner) else dict.__contains__(self, key)

    def __len__(self) -> int:
        return len(store.keys) if (store := self.owner) else dict.__len__(self)

    def __iter__(self) -> Iterator[Any]:
        keys: Iterable[Any] = store.keys if (store := self.owner) else dict.keys(self)
        return iter(keys)

    def keys(self) -> Any:
        return _Keys(self)


class _Keys(KeysView[Any]):
    _mapping: Index

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping)

    def __reversed__(self) -> Iterator[Any]:
        return iter(list(self)[::-1])

    def __repr__(self) -> str:
        return f"dict_keys({list(self)})"


class ListIndex(Index):
    """Stands for a defaultdict(list)."""

    __slots__ = ()
    default_factory = list

    def __missing__(self, key: Any) -> Any:
        store = self.unedited_store or self.owner
        found = store.find((key,))[0] if store else []
        return found if self.owner else dict.setdefault(self, key, found)

    def copy(self) -> Any:
        return defaultdict(list, self.items())

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return defaultdict, (list,), None, None, iter(self.items())


def _noting_an_edit(method: Callable[..., Any]) -> Callable[..., Any]:
    def edit(self: Index, *arguments: Any, **keywords: Any) -> Any:
        self.unedited_store = None
        return method(self, *arguments, **keywords)

    return edit


_EDITS = "__setitem__ __delitem__ __ior__ clear pop popitem setdefault update"
for _name in _EDITS.split():
    setattr(Index, _name, _noting_an_edit(getattr(LazyDict, _name)))


class Unbuilt(NamedTuple):
    build: Callable[[], Any]


class Sections(LazyDict):
    """`dataset`. It has all its keys from the start, and builds each list when that is read."""

    __slots__ = ()

    def is_unbuilt(self, key: str) -> bool:
        return type(dict.get(self, key)) is Unbuilt

    def __getitem__(self, key: Any) -> Any:
        if type(value := dict.__getitem__(self, key)) is Unbuilt:
            built = value.build()
            if self.is_unbuilt(key):  # or else another thread was quicker
                self[key] = built
        return dict.__getitem__(self, key)

    def fill(self) -> "Sections":
        for key in list(self):
            self.get(key)
        return self

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else dict.setdefault(self, key, default)

    def pop(self, key: Any, *default: Any) -> Any:
        self.get(key)
        return dict.pop(self, key, *default)

    def __iter__(self) -> Iterator[Any]:
        # With dict's own, dict(self) would copy the values without asking for them.
        return dict.__iter__(self)


for _name in ["__setitem__", "__delitem__", "__contains__", "__len__", "keys", "update"]:
    setattr(Sections, _name, getattr(dict, _name))
