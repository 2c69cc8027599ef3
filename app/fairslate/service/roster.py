"""What a policy's collection says of a contract: whether its names make sense, and which values are due an account."""

from contextlib import suppress

from fairslate.catalog.collection import Collection
from fairslate.domain.columns import Column
from fairslate.domain.contracts import Contract
from fairslate.domain.errors import FairslateError, InvalidRequestError, NotFoundError
from fairslate.domain.groups import Groups
from fairslate.domain.items import ID
from fairslate.ledger.book import Book
from fairslate.ledger.ledger import LiveLedger
from fairslate.ledger.members import Division, members_of
from fairslate.service.policies import refuse_absent_attributes, stored_policy
from fairslate.service.runtime import Runtime
from fairslate.wire.requests import Policy

_ACCOUNTS_AT_ONCE = 500  # between which requests may have the ledger


def refuse_unknown_names(contract: Contract, runtime: Runtime) -> None:
    if not contract.policies:
        raise InvalidRequestError("policies: this field is required; it names the policies whose lists count")
    for name in contract.policies:
        try:
            policy = stored_policy(name, runtime)
        except NotFoundError as error:
            raise InvalidRequestError(f"policies: {error.detail}") from None
        if collection := _collection_of(policy, runtime):
            _refuse_strangers(contract, policy, collection)


def _refuse_strangers(contract: Contract, policy: Policy, collection: Collection) -> None:
    table = collection.table
    attributes = [contract.divided_by] if contract.divided_by else []
    for name in contract.group_names:
        groups = _groups_of(policy, collection)
        attribute, equals, value = name.partition("=")
        if attribute in table.attributes and value in table.attributes[attribute].holders:
            continue
        groups.members(name)
        if equals and name not in groups.definitions and name not in table.labels.holders:
            attributes.append(attribute)
    refuse_absent_attributes(attributes, collection)


class Roster:
    """Opens accounts for a collection's values, so that one which no first stage ever brings is seen to starve."""

    def __init__(self, ledger: LiveLedger, runtime: Runtime) -> None:
        self._ledger, self._runtime = ledger, runtime
        self._seen: dict[tuple[str, Division], tuple[object, ...]] = {}

    def open_accounts(self) -> None:
        book = self._ledger.book()
        seen = {key: self._seen.get(key, ()) for key in book.takers}
        for (name, division), terms in book.takers.items():
            with suppress(FairslateError):  # The policy has gone, or its files are being rebuilt.
                policy = stored_policy(name, self._runtime)
                if collection := _collection_of(policy, self._runtime):
                    state = policy, collection.version, [(term.signed, term.period) for term in terms]
                    if seen[name, division] != state and self._open(
                        book, name, division, _values(division, policy, collection)
                    ):
                        seen[name, division] = state
        self._seen = seen

    def _open(self, book: Book, policy: str, division: Division, values: list[str]) -> bool:
        """False if another book took the place of this one meanwhile."""
        for first in range(0, len(values), _ACCOUNTS_AT_ONCE):
            with self._ledger.lock:
                if self._ledger.book() is not book:
                    return False
                for value in values[first : first + _ACCOUNTS_AT_ONCE]:
                    book.welcome(policy, division, value)
        return True


def _values(division: Division, policy: Policy, collection: Collection) -> list[str]:
    table, inside = collection.table, collection.live
    if division.inside:
        inside = inside & members_of(_groups_of(policy, collection), division.inside)
    if (column := table.attributes.get(division.attribute or "")) is not None:
        return Column(column.codes[inside], column.cells).values()
    return [str(table.ids[row]) for row in inside.nonzero()[0].tolist()] if division.attribute == ID else []


def _collection_of(policy: Policy, runtime: Runtime) -> Collection | None:
    with suppress(NotFoundError):
        if policy.collection is not None and (collection := runtime.collection(policy.collection)).size:
            return collection
    return None


def _groups_of(policy: Policy, collection: Collection) -> Groups:
    return Groups(collection.table, policy.groups, collection.table, collection.groups)
