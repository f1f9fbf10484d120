"""SQL compilers that take the write lock for a write made outside a transaction."""

from typing import Any

from django.db.models.sql import compiler

SQLCompiler = compiler.SQLCompiler
SQLAggregateCompiler = compiler.SQLAggregateCompiler


class QueuedWrite(compiler.SQLCompiler):
    connection: Any

    def execute_sql(self, *args: Any, **kwargs: Any) -> Any:
        with self.connection.writing():
            return super().execute_sql(*args, **kwargs)


class SQLInsertCompiler(QueuedWrite, compiler.SQLInsertCompiler):
    pass


class SQLUpdateCompiler(QueuedWrite, compiler.SQLUpdateCompiler):
    pass


class SQLDeleteCompiler(QueuedWrite, compiler.SQLDeleteCompiler):
    pass
