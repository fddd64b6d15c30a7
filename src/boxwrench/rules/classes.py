"""From what rules vote (names, indices and groups) to the classes of a task."""

from collections.abc import Mapping, Sequence

from boxwrench.errors import BoxwrenchError, did_you_mean, listed, warn
from boxwrench.io.tables.limits import MAX_CLASSES
from boxwrench.rules.patterns import Against, Label, Vote, as_tuple
from boxwrench.task import class_key


class ClassIndex:
    """Resolves votes. `names` starts as the given classes, and may grow."""

    def __init__(
        self,
        classes: Sequence[str],
        declared: Sequence[str] | None,
        groups: Mapping[str, Sequence[str]],
        constants: Mapping[str, int],
    ) -> None:
        self.names = list(classes)
        self._indices = {class_key(name): index for index, name in enumerate(classes)}
        self._declared = declared
        self._declared_keys = {class_key(name) for name in declared or ()}
        self._groups = {class_key(name): members for name, members in groups.items()}
        self._constants = constants

    def resolve(self, label: Label | Against, may_add: bool) -> list[int]:
        """The classes that share this vote, in an order that depends on their names alone.

        A vote against class k gives `~k`.
        """
        if isinstance(label, Against):
            return [~index for index in self.resolve(label.label, may_add)]
        names = [self._name(vote) for vote in as_tuple(label)]
        members = [member for name in names for member in self._groups.get(class_key(name), [name])]
        if not members:
            raise BoxwrenchError("its label is an empty list.")
        indices = {self._index(member, may_add) for member in members}
        return sorted(indices, key=lambda index: class_key(self.names[index]))

    def _name(self, vote: Vote) -> str:
        if isinstance(vote, str):
            return vote
        if vote < 0 and (self._declared is None or str(vote) in self._declared_keys):
            return str(vote)
        if self._declared is not None:
            by_index = [class_key(name) for name in self._declared[vote : vote + 1]]
            if str(vote) in self._declared_keys and by_index != [str(vote)]:
                raise BoxwrenchError(
                    f"it votes {vote}, which could be an index or the class named {vote}. "
                    f'Vote by name, in quotes: "{vote}".'
                )
            if not 0 <= vote < len(self._declared):
                last = len(self._declared) - 1
                raise BoxwrenchError(f"it votes {vote}, but class indices run from 0 to {last}.")
            return self._declared[vote]
        if all(name.strip().removeprefix("-").isdecimal() for name in self.names):
            return str(vote)
        # Files written for Snorkel name their classes in constants, such as SPAM = 1.
        named = [
            n for n, v in self._constants.items() if v == vote and class_key(n) in self._indices
        ]
        if len(named) != 1:
            example = listed(self.names)
            raise BoxwrenchError(
                f"it votes {vote}, but nothing says which class has that index. Vote by name, or "
                f"list the classes in order at the top of the file: classes = [{example}]"
            )
        return named[0]

    def _index(self, name: str, may_add: bool) -> int:
        key = class_key(name)
        if not key:
            raise BoxwrenchError("it votes for a class with an empty name.")
        if self._declared is not None and key not in self._declared_keys:
            raise _unknown(name, self._declared, "declared classes")
        if key not in self._indices:
            if not may_add:
                raise _unknown(name, self.names, "classes")
            if len(self.names) >= MAX_CLASSES:
                raise BoxwrenchError(f"its votes make over {MAX_CLASSES:,} classes.")
            self._indices[key] = len(self.names)
            self.names.append(name.strip())
        return self._indices[key]


def _unknown(name: str, known: Sequence[str], what: str) -> BoxwrenchError:
    return BoxwrenchError(
        f"{name!r} is not one of the {what}.{did_you_mean(name, known)} They are {listed(known)}."
    )


def warn_of_new_classes(before: Sequence[str], after: Sequence[str]) -> None:
    for name in after[len(before) :][:20]:
        if hint := did_you_mean(name, before):
            warn(f"A rule votes {name!r}, which no label or other rule names.{hint}")
