"""Help that shows each argument as a user types it. Typer would add brackets and Python's types."""

from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(usage for usage, _ in self.help_rows(ctx, "argument"))]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for kind in ("argument", "option"):
            if rows := self.help_rows(ctx, kind):
                with formatter.section(f"{kind.capitalize()}s"):
                    formatter.write_dl(rows)

    def help_rows(self, ctx: Any, kind: str) -> list[tuple[str, str]]:
        own: list[Any] = [parameter for parameter in self.get_params(ctx) if parameter.param_type_name == kind]
        return [(one.metavar, one.help) if kind == "argument" else one.get_help_record(ctx) for one in own]
