"""Chromium, without the parts that no page can see."""

import os
import shutil

NAMES = ("chromium", "chromium-browser", "google-chrome")
# Each context is a window. These would start three processes for it, most of what a test costs.
WINDOW_FEATURES = (
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxPopup",
)
# Chromium takes only the last `--disable-features`, so ours repeats Playwright's.
PLAYWRIGHT_FEATURES = (
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "ThirdPartyStoragePartitioning",
)
FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    f"--disable-features={','.join(WINDOW_FEATURES + PLAYWRIGHT_FEATURES)}",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
)


def find():
    return next(filter(None, map(shutil.which, NAMES)), None)


def launch(playwright):
    return playwright.chromium.launch(
        executable_path=find(), args=FLAGS, chromium_sandbox=os.geteuid() != 0
    )
