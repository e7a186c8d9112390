"""Attributes that are built on first touch. Once handed out they can be edited, so from then on
they are the truth, and the columns that they were built from are not."""

from collections.abc import Callable
from typing import Any


class View:
    """An attribute that comes from the instance's `_source`, until it is assigned."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        if instance is None:
            return self
        if instance._source is None:
            raise AttributeError(
                f"{type(instance).__name__!r} object has no attribute {self.name!r}"
            )
        value = instance.__dict__[self.name] = getattr(instance._source, self.name)
        return value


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


def is_overridden(instance: object, originals: dict[str, Any], *names: str) -> bool:
    """Whether any of these methods was replaced: in a subclass, on the class or on the instance."""
    return any(
        getattr(getattr(instance, name), "__func__", None) is not originals[name] for name in names
    )


class LazyDict(dict[str, Any]):
    """A dict that has its owner supply the rest of its items, before any use that needs them."""

    __slots__ = ("owner",)
    owner: Any

    def _rest(self, owner: Any) -> dict[str, Any]:
        raise NotImplementedError

    def _pending(self) -> Any:
        return getattr(self, "owner", None)  # unset in one that a client made with type(self)()

    def fill(self) -> "LazyDict":
        if (owner := self._pending()) is not None:
            dict.update(self, self._rest(owner))
            self.owner = None
        return self

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if dict.__contains__(self, key) else dict.get(self.fill(), key, default)

    def __missing__(self, key: str) -> Any:
        if self._pending() is None:
            raise KeyError(key)
        return self.fill()[key]

    def __bool__(self) -> bool:
        return self._pending() is not None or len(self) > 0

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (), None, None, iter(self.items())


def _after_filling(method: Callable[..., Any]) -> Callable[..., Any]:
    def filled(self: LazyDict, *arguments: Any, **keywords: Any) -> Any:
        arguments = tuple(each.fill() if isinstance(each, LazyDict) else each for each in arguments)
        return method(self.fill(), *arguments, **keywords)

    return filled


_NEED_NO_FILLING = "get __getitem__ __getattribute__ __new__ __init__ __class_getitem__ fromkeys"
for _name, _method in vars(dict).items():
    if callable(_method) and _name not in _NEED_NO_FILLING.split():
        setattr(LazyDict, _name, _after_filling(_method))
