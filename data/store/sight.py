"""The part of the store that one person may see, as a test of one ref and as a condition in SQL."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sight:
    repos: frozenset[str] | None = None  # in lower case; None is the whole store
    posts: bool = True  # on X

    def __contains__(self, ref: str) -> bool:
        """For `owner/repo#123`, `x:123` or a repository's name."""
        if self.repos is None:
            return True
        return self.posts if ref.lower().startswith("x:") else ref.partition("#")[0].lower() in self.repos

    def sql(self, column: str = "ref") -> str:
        """The same for a column of refs or of repositories. It has no parameters, so it fits into any query."""
        if self.repos is None:
            return "1"
        names = ", ".join("'" + name.replace("'", "''") + "'" for name in sorted(self.repos))
        repo = f"lower(substr({column}, 1, instr({column} || '#', '#') - 1))"
        return f"(CASE WHEN {column} LIKE 'x:%' THEN {int(self.posts)} ELSE {repo} IN ({names}) END)"


EVERYTHING = Sight()
