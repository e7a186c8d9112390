"""Values that are built on first use, and ways to tell what a client has read or replaced."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Value = TypeVar("Value")


class View:
    """An attribute that comes from the instance's `_source`, until it is assigned."""

    def __init__(self, empty: Callable[[], Any] = dict) -> None:
        self.empty = empty
        """Makes its value while `_source` is None."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if "_source" not in vars(instance):  # not initialised; a subclass may have a __getattr__
            raise AttributeError(self.name)
        source = instance._source
        value = self.empty() if source is None else getattr(source, self.name)
        return vars(instance).setdefault(self.name, value)


class HasViews:
    def __delattr__(self, name: str) -> None:
        """A client may delete a view to free memory, without ever having read it."""
        if name in vars(self) or not is_view(self, name):
            super().__delattr__(name)


def is_view(instance: object, name: str) -> bool:
    """False if a subclass has put a property or anything else in the view's place."""
    return isinstance(getattr(type(instance), name, None), View)


def is_untouched(instance: Any, *names: str) -> bool:
    """Whether none of these has been read or assigned, by this instance or by a copy of it."""
    source = getattr(instance, "_source", None)
    return source is not None and all(
        is_view(instance, name) and name not in instance.__dict__ and name not in source.__dict__
        for name in names
    )


_STOCK: set[Any] = set()


def stock(own: Value) -> Value:
    """Marks a method, or all those of a class, as boxscore's own."""
    _STOCK.update(filter(callable, vars(own).values()) if isinstance(own, type) else [own])
    return own


def is_overridden(instance: object, *names: str) -> bool:
    """Whether any of these methods was replaced: in a subclass, on the class or on the instance."""
    return any(getattr(getattr(instance, name), "__func__", None) not in _STOCK for name in names)


# json's encoder writes {} for a dict that holds nothing, without calling any of its methods.
_MARK = "not read yet"
UNREAD = {_MARK: "pass this through dict() first"}


class LazyDict(dict[Any, Any]):
    """Starts as UNREAD, and has its owner supply the items before any use that needs them."""

    __slots__ = ("owner",)
    owner: Any

    def _items_from(self, owner: Any) -> Mapping[Any, Any]:
        raise NotImplementedError

    def fill(self) -> "LazyDict":
        # It is unset in one that a client made with type(self)().
        if (owner := getattr(self, "owner", None)) is not None:
            items = self._items_from(owner)
            if self.owner is not None:  # or else another thread was quicker
                dict.update(self, items)
                dict.pop(self, _MARK, None)
                self.owner = None
        return self

    def __missing__(self, key: Any) -> Any:
        if key not in self:
            raise KeyError(key)
        return self[key]

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def _after_filling(method: Callable[..., Any]) -> Callable[..., Any]:
    def filled(self: LazyDict, *arguments: Any, **keywords: Any) -> Any:
        if method in (dict.__eq__, dict.__ne__) and isinstance(arguments[0], LazyDict):
            arguments[0].fill()
        return method(self.fill(), *arguments, **keywords)

    return filled


_NEED_NO_FILLING = "__getitem__ __getattribute__ __new__ __init__ __class_getitem__ fromkeys get"
for _name, _method in vars(dict).items():
    if callable(_method) and _name not in [*_NEED_NO_FILLING.split(), "__sizeof__"]:
        setattr(LazyDict, _name, _after_filling(_method))
