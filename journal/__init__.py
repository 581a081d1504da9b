"""The append-only store of events, on `eventsourcing`.

Start at `journal`, the application. It writes through `seal` and reads through `reader`, which
proves each event. Both run the SQL in `tables`. `recorder` and `mapper` connect the library to
them, and `audit` checks the whole journal.
"""
