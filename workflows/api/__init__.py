from django.urls import register_converter
from django.urls.converters import StringConverter


class IdConverter(StringConverter):
    regex = r"[A-Za-z0-9_.@|-]+"


register_converter(IdConverter, "id")
