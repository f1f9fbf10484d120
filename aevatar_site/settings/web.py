"""Apps, middleware, pages and the REST framework."""

from importlib.metadata import version
from pathlib import Path

ROOT_URLCONF = "aevatar_site.urls"
WSGI_APPLICATION = "aevatar_site.wsgi.application"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "aevatar_site",
    "conversations",
    "workflows",
    "host_sign_in",
    "console",
    "agent_tools",
    "connected_services",
    "approvals",
    "aevatar_site.admin_config.PagesConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "aevatar_site.observing.requests.middleware",
    "aevatar_site.middleware.assume_https",
    "django.middleware.security.SecurityMiddleware",
    "aevatar_site.middleware.content_security_policy",
    "aevatar_site.middleware.serve_mcp",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "console.sign_in.person.middleware",
    "console.framework.time_zones.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

AUTHENTICATION_BACKENDS = ["connected_services.sign_in.sessions.NyxIdBackend"]
LOGIN_URL = "admin:login"
# As long as one of NyxID's refresh tokens lasts.
SESSION_COOKIE_AGE = 7 * 24 * 3600

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # In a wheel this folder is aevatar_site/templates, which APP_DIRS finds.
        "DIRS": [Path(__file__).parents[2] / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "libraries": {"pages": "console.framework.filters"},
        },
    }
]

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True

# Keys' owners are remembered here, in each web process.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
        "OPTIONS": {"MAX_ENTRIES": 10_000},
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "connected_services.api.authentication.BearerAuthentication",
        "console.sign_in.authentication.BrowserAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_PARSER_CLASSES": ["connected_services.api.formats.BoundedJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["connected_services.api.formats.CompactJSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "connected_services.api.formats.AlwaysJSON",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "aevatar_site.api.handle_exception",
}

SPECTACULAR_SETTINGS = {
    "TITLE": "Aevatar Connect",
    "DESCRIPTION": "Act on a person's connected services without holding their tokens.",
    "VERSION": version("aevatar-connect"),
    "OAS_VERSION": "3.1.0",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "TAGS": [
        {"name": name}
        for name in (
            "Tools",
            "Calls",
            "Approvals",
            "Rules",
            "Callers",
            "Scopes",
            "Drafts",
            "Binding",
            "Runs",
            "Chat",
        )
    ],
    "POSTPROCESSING_HOOKS": ["agent_tools.api.openapi.complete"],
}
