"""Adds the files and folders that a case has written to the record of what was observed."""

from grader.common.language import _, listed
from grader.model.observed import Observed, Output
from grader.sandbox import Session
from grader.sandbox.folders import NoFile


def add(session: Session, observed: Observed) -> None:
    for name, content in session.files.items():
        if isinstance(content, NoFile):
            output = _absent(name, content, session.stray_files)
        else:
            output = Output("file" if isinstance(content, bytes) else "folder", content, name)
        observed.add_file(name, output)


def _absent(name: str, why: NoFile, stray_files: list[str]) -> Output:
    if why is NoFile.IRREGULAR:
        message = _("{name} is a link or a pipe, not an ordinary file").format(name=name)
        return Output("absent", message, name, remark="unreadable file")
    if why is NoFile.TOO_LARGE:
        message = _("{name} is far too large").format(name=name)
        return Output("absent", message, name, remark="unreadable file")
    message = _("{name} is missing: it was not written.").format(name=name)
    if stray_files:
        advice = _("You wrote {files} instead. Save under the name that you are given.")
        message += " " + advice.format(files=listed(stray_files, 3))
    return Output("absent", message, name, remark="missing file")
