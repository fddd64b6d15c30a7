"""The options that carry rules over to another language, which several commands share."""

from typing import Annotated, Any

from typer import Option

from boxwrench.errors import BoxwrenchError

Route = Annotated[
    str | None,
    Option(
        "--transfer",
        metavar="ROUTE",
        help="Use the rules on another language. The routes are translate, encoder[:MODEL], "
        "oracle, translate-test, augment and borrow.",
    ),
]
Translator = Annotated[
    str | None,
    Option(metavar="NAME", help="What translates: deepl, local[:MODEL], chat:MODEL, or a table."),
]
Language = Annotated[
    str | None,
    Option(
        metavar="CODE",
        help="The foreign language, such as de. Write de:fr if the rules are French and not "
        "English.",
    ),
]
Other = Annotated[
    list[str] | None,
    Option(
        metavar="TASK",
        help="Rows in the other language, where a route needs them. For borrow, repeat it "
        "for several.",
    ),
]


def group(
    route: Route = None,
    translator: Translator = None,
    language: Language = None,
    other: Other = None,
) -> dict[str, Any]:
    if route is None and translator is None:
        if language or other:
            raise BoxwrenchError("--language and --other go with --transfer ROUTE.")
        return {}
    from boxwrench.loading.transfer import Transfer

    name, _, encoder = (route or "translate").partition(":")
    foreign, _, of_rules = (language or "").partition(":")
    transfer = Transfer(
        name,
        translator=translator,
        other=other,
        language=foreign or None,
        rules_language=of_rules or "en",
        encoder=encoder or None,
    )
    return {"transfer": transfer}
