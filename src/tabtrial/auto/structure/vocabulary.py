"""What a column's name says of it. Names only settle what the values leave open."""

import re

from tabtrial.data import screening


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LABEL = _set("id uuid guid key identifier no nr nbr num number code name")
_ENTITY = _set("""
    subject subj patient participant person individual respondent user customer client member
    account household family student pupil employee player speaker writer author driver donor
    animal mouse rat cow specimen device machine engine sensor unit station site
    company firm school hospital clinic farm plot session batch lot trial run entity""")
_ALSO_A_SIZE = _set("engine lot plot batch household family unit")
_SHOP = _set("store shop branch outlet dealer dealership restaurant supermarket warehouse")
_POSTCODE = _set("zip zipcode postcode postalcode postal plz fips pincode")
# Places and types, which new rows will share.
_SHARED = (
    _set("""
    zip zipcode postcode postal plz fips suburb neighborhood neighbourhood borough district ward
    city town village municipality county council state province region country nation nationality
    zone locality location place street airport origin destination dest make manufacturer brand
    model type category cat class subclass subcategory kind genre species breed variety segment
    sector industry department dept occupation job education language color colour channel
    product item sku""")
    | _SHOP
)
_MEASURED = _set("""
    age year yr month mnth week weekday day hour hr minute second quarter time date duration
    tenure count total amount price cost income salary limit balance size area weight height
    length width depth distance speed temp temperature pressure dose score rating rate""")
_BIRTH = _set("birth birthday birthdate born dob dateofbirth yob built founded expiry expiration")
# What a row is a record of, so that its date is the row's own.
_EVENT = _set("""
    sold sale sales order purchase transaction invoice visit arrival departure survey report
    reporting record recorded observation observed event fiscal calendar created issue""")
_MOMENT = _set("date datetime timestamp time")
_CALENDAR = {
    "year": _set("year yr yyyy"),
    "month": _set("month mnth mon mo mm"),
    "day": _set("day dd dom"),
}


def _words(name: str) -> list[str]:
    """Without numbering, and with the noun last: `type_of_store_2` gives store and type."""
    words = [word for part in screening.words(name) if (word := re.sub(r"\d+$", "", part))]
    cut = words.index("of") if "of" in words else -1
    return words[cut + 1 :] + words[: max(cut, 0)]


def _noun(name: str) -> str:
    """What the column holds: `customer` of `customer_id`, and `city` of `customer_city`."""
    return "".join([word for word in _words(name) if word not in _LABEL][-1:])


def _counts(name: str) -> bool:
    """As `n_patient` and `number_of_store` do."""
    return bool(re.search(r"\b(n|no|num|number|count) \w", " ".join(screening.words(name))))


def names_an_entity(name: str) -> bool:
    if _counts(name):
        return False
    if _noun(name).removesuffix("id") in _ENTITY:
        return True
    return screening.is_named_as_id(name) and not (
        names_a_place_or_type(name) or names_a_time(name)
    )


def names_a_known_entity(name: str) -> bool:
    """`patient` does. `agent_id` says only that its values are labels."""
    return names_an_entity(name) and _noun(name).removesuffix("id") in _ENTITY


def may_name_a_size(name: str) -> bool:
    """`Engine` may, and `engine_id` does not."""
    return "".join(_words(name)[-1:]) in _ALSO_A_SIZE


def names_a_place_or_type(name: str) -> bool:
    is_shared = names_a_shop(name) or not _SHARED.isdisjoint(_words(name))
    return is_shared and _noun(name) not in _ENTITY


def names_a_shop(name: str) -> bool:
    return _noun(name).removesuffix("id") in _SHOP and not _counts(name)


def names_a_postcode(name: str) -> bool:
    return _noun(name) in _POSTCODE or _words(name)[-2:] == ["post", "code"]


def names_a_measure(name: str) -> bool:
    return not _MEASURED.isdisjoint(re.sub("(s|of)$", "", word) for word in _words(name))


def names_a_time(name: str) -> bool:
    return _noun(name) in _MOMENT.union(*_CALENDAR.values())


def names_a_date(name: str) -> bool:
    return not (_MOMENT - {"time"}).isdisjoint(_words(name))


def names_a_birth(name: str) -> bool:
    return not _BIRTH.isdisjoint(_words(name))


def names_the_rows_own_time(name: str) -> bool:
    """`date`, `year` and `YrSold` do. `YearRemodelled` and `model_year` describe a thing."""
    others = set(_words(name)) - _MOMENT - _CALENDAR["year"]
    return not others or not _EVENT.isdisjoint(others)


def calendar_stem(name: str, part: str) -> frozenset[str] | None:
    """The rest of a name that says year, month or day: `YrSold` and `MoSold` have the same."""
    words = set(_words(name))
    if words.isdisjoint(_CALENDAR[part]):
        return None
    return frozenset(words.difference(*_CALENDAR.values(), _LABEL))
