"""Apps, middleware, pages and the REST framework."""

from pathlib import Path

ROOT_URLCONF = "aevatar_site.urls"
WSGI_APPLICATION = "aevatar_site.wsgi.application"
TIME_ZONE = "UTC"

INSTALLED_APPS = [
    "aevatar_site",
    "connected_services",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
]

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # In a wheel this folder is aevatar_site/templates, which APP_DIRS finds.
        "DIRS": [Path(__file__).parents[2] / "templates"],
        "APP_DIRS": True,
    }
]

STATIC_URL = "static/"
WHITENOISE_USE_FINDERS = True
