"""Turns files, folders and LMS downloads into submissions. Nothing is unpacked onto the disk.

Start at `reading.py`. It lists the files (`entries`, `archives`), finds out whose they are
(`students`), and chooses each student's file for each exercise (`choosing`).
"""
