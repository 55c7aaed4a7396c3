"""Two made-up SQLite databases. Each function writes one, and returns its tables joined into one frame."""

import contextlib
import sqlite3

import pandas as pd

_COLLEGE = """
create table teachers (teacher_id integer primary key, name text, faculty text);
create table courses (course_id integer primary key, title text, credits integer, teacher_id references teachers);
create table students (student_id integer primary key, name text, home_town text, start_year integer);
create table enrolments (student_id references students, course_id references courses, score integer);
"""
_GARAGE = """
create table customers (customer_id integer primary key, name text, town text);
create table cars (car_id integer primary key, customer_id references customers, make text, built integer);
create table mechanics (mechanic_id integer primary key, name text);
create table repairs (
    repair_id integer primary key, car_id references cars, mechanic_id references mechanics,
    repaired_on text, work text, hours real, billed real
);
"""
_COURSES = "Algebra Botany Ceramics Drama Ecology Finance Geology Harmony Italian Journalism Logic Statistics"


def college(draw, path):
    people, towns = draw.people(126), ("Arlow", "Bexby", "Carrick", "Denholm")
    rows = {
        "teachers": [(n + 1, people[n], ("Arts", "Sciences", "Business")[n % 3]) for n in range(6)],
        "courses": [(n + 1, title, draw.pick(5, 10, 15), n % 6 + 1) for n, title in enumerate(_COURSES.split())],
        "students": [(n + 1, name, draw.pick(*towns), draw.randint(2021, 2024)) for n, name in enumerate(people[6:])],
        "enrolments": [
            (student, course, draw.randint(32, 99))
            for student in range(1, 121)
            for course in sorted(draw.sample(range(1, 13), draw.randint(2, 6)))
        ],
    }
    query = """select s.name as student, home_town, start_year, title, credits, t.name as teacher, faculty, score
        from enrolments join students s using (student_id) join courses using (course_id)
        join teachers t using (teacher_id)"""
    return _write(path, _COLLEGE, rows, query)


def garage(draw, path):
    people, towns = draw.people(75), ("Millbrook", "Oxley", "Penrow", "Quarrydale")
    makes, works = ("Ford", "Toyota", "Skoda", "Renault", "Volvo"), ("service", "brakes", "tyres", "clutch", "exhaust")
    rows = {
        "customers": [(n + 1, name, draw.pick(*towns)) for n, name in enumerate(people[5:])],
        "cars": [(n + 1, n % 70 + 1, draw.pick(*makes), draw.randint(2006, 2022)) for n in range(110)],
        "mechanics": list(enumerate(people[:5], 1)),
        "repairs": [],
    }
    for number, day in enumerate(draw.days(340, "2023-01-01", "2024-12-31"), 1):
        car, mechanic, hours = draw.randint(1, 110), draw.randint(1, 5), draw.randint(2, 26) / 4
        billed = round(62 * hours + draw.uniform(15, 420), 2)
        rows["repairs"].append((number, car, mechanic, f"{day:%Y-%m-%d}", draw.pick(*works), hours, billed))
    query = """select c.name as customer, town, car_id, make, built, m.name as mechanic, work, hours, billed,
        cast(strftime('%Y', repaired_on) as integer) as year
        from repairs join cars using (car_id) join customers c using (customer_id)
        join mechanics m using (mechanic_id)"""
    return _write(path, _GARAGE, rows, query)


def _write(path, schema, tables, query):
    path.unlink(missing_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.executescript(schema)
        for name, rows in tables.items():
            database.executemany(f"insert into {name} values ({', '.join('?' * len(rows[0]))})", rows)
        database.commit()
        return pd.read_sql(query, database)
