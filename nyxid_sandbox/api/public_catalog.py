"""The services that NyxID can connect."""

from aiohttp import web

routes = web.RouteTableDef()
