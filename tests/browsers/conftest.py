"""Firefox and Chromium, driven by Selenium. Neither can resolve a host name."""

import os
import shutil

import pytest
from selenium import webdriver


def installed(*names):
    """The first of these programs. Selenium is given each path, so it downloads nothing."""
    for name in names:
        if path := shutil.which(name):
            return path
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"needs {names[0]} on the PATH")


def firefox(downloads):
    options = webdriver.FirefoxOptions()
    options.binary_location = installed("firefox-esr", "firefox")
    options.add_argument("--headless")
    preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "dom.disable_beforeunload": True,  # A page with an unsaved mark would block quitting.
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        # Fewer processes start sooner.
        "fission.autostart": False,
        "dom.ipc.processCount": 1,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(installed("geckodriver")))


def chromium(downloads):
    options = webdriver.ChromeOptions()
    options.binary_location = installed("chromium", "chromium-browser")
    for argument in (
        "--headless",
        "--no-sandbox",  # CI runs as root, where Chromium's sandbox refuses to start.
        "--disable-gpu",
        "--disable-quic",
        "--disable-component-update",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(argument)
    options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    return webdriver.Chrome(options, webdriver.ChromeService(installed("chromedriver")))


@pytest.fixture(params=[pytest.param(firefox, marks=pytest.mark.slow), chromium])
def browser(request, tmp_path):
    """It saves downloads in the test's folder `downloads`."""
    with request.param(tmp_path / "downloads") as driver:
        driver.set_window_size(1300, 900)
        yield driver
