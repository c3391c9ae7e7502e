"""The tables of the schema `leafscout`. Users read the views of the schema `report` instead."""

from db.tables.alerts import AlertState, HeldAlert, MorningReport
from db.tables.base import SCHEMA, Id, Now, Table, part_of
from db.tables.copies import Copy, StorageDay
from db.tables.fields import UNASSIGNED_ID, Camera, Field, Planting, Polygon, Ring, SiteGrid
from db.tables.findings import ClassList, Correction, Leaf, Result
from db.tables.jobs import Bundle, Job, PlacedBy, Priority, Process, Upload
from db.tables.people import CookieKey, Edit, Person, Session
from db.tables.photos import Fingerprint, Photo
from db.tables.removals import Deletion, FormerName
from db.tables.schedules import Run, Schedule, WatchedFile
from db.tables.treatments import Treatment
from db.tables.videos import FRAME_MARK, FlightLog, Video, VideoFrame, VideoStem

__all__ = [
    "FRAME_MARK",
    "SCHEMA",
    "UNASSIGNED_ID",
    "AlertState",
    "Bundle",
    "Camera",
    "ClassList",
    "CookieKey",
    "Copy",
    "Correction",
    "Deletion",
    "Edit",
    "Field",
    "Fingerprint",
    "FlightLog",
    "FormerName",
    "HeldAlert",
    "Id",
    "Job",
    "Leaf",
    "MorningReport",
    "Now",
    "Person",
    "Photo",
    "PlacedBy",
    "Planting",
    "Polygon",
    "Priority",
    "Process",
    "Result",
    "Ring",
    "Run",
    "Schedule",
    "Session",
    "SiteGrid",
    "StorageDay",
    "Table",
    "Treatment",
    "Upload",
    "Video",
    "VideoFrame",
    "VideoStem",
    "WatchedFile",
    "part_of",
]
