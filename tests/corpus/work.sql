-- A small shop, built, queried, changed and checked.
PRAGMA foreign_keys = ON;
PRAGMA cache_size = 100;

CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT NOT NULL COLLATE NOCASE, city TEXT, born DATE, profile TEXT);
CREATE TABLE item(id INTEGER, title TEXT UNIQUE, price REAL CHECK (price > 0), picture BLOB,
                  taxed REAL GENERATED ALWAYS AS (round(price * 1.19, 2)), PRIMARY KEY (id)) WITHOUT ROWID;
CREATE TABLE sale(id INTEGER PRIMARY KEY AUTOINCREMENT, customer REFERENCES customer ON DELETE CASCADE,
                  item INTEGER REFERENCES item, count INTEGER, day TEXT);
CREATE TABLE stock(item INTEGER PRIMARY KEY, sold INTEGER) STRICT;
CREATE TRIGGER count_sale AFTER INSERT ON sale BEGIN
  INSERT INTO stock VALUES (new.item, new.count) ON CONFLICT DO UPDATE SET sold = sold + excluded.sold;
END;
CREATE VIEW noise AS
  WITH RECURSIVE r(n, x) AS (VALUES (1, 12345) UNION ALL SELECT n + 1, x * 48271 % 2147483647 FROM r) SELECT * FROM r;

BEGIN;
INSERT INTO customer
  SELECT n, printf('%s %c%x', iif(x & 8, 'Ann', 'bob'), char(65 + x % 26), x), nullif('city' || x % 40, 'city7'),
         date('1950-01-01', '+' || x % 20000 || ' days'),
         json_object('level', x % 5, 'tags', json_array(x % 3, 'é' || x % 7, x / 1e4))
  FROM noise LIMIT 2000;
INSERT INTO item SELECT n, hex(x) || n, 0.25 + x % 40000 / 100.0, zeroblob(x % 6000) FROM noise LIMIT 400;
INSERT INTO sale(customer, item, count, day)
  SELECT 1 + x % 2000, 1 + x / 2000 % 400, 1 + x % 9, datetime(1600000000 + x % 99999999, 'unixepoch') FROM noise LIMIT 25000;
COMMIT;
CREATE INDEX by_customer ON sale(customer, day DESC);
CREATE INDEX large_sales ON sale(item) WHERE count > 7;
CREATE INDEX by_level ON customer(profile ->> 'level', lower(city));
ANALYZE;

-- Joins, groups and subqueries.
SELECT city, count(*), sum(count), round(avg(price), 6), total(count * taxed), min(day), count(DISTINCT item)
  FROM sale JOIN customer c ON c.id = customer JOIN item i ON i.id = item GROUP BY city HAVING count(*) > 600 ORDER BY 5 DESC;
SELECT name, (SELECT max(day) FROM sale WHERE customer = c.id) FROM customer c
  WHERE NOT EXISTS (SELECT 1 FROM sale WHERE customer = c.id AND count > 4) ORDER BY name, id LIMIT 15;
SELECT count(*), count(a.id), count(b.id) FROM (SELECT * FROM item WHERE price < 90) a FULL JOIN (SELECT * FROM customer WHERE id % 3 = 0) b ON a.id = b.id;
SELECT item FROM sale WHERE count > 7 INTERSECT SELECT id FROM item WHERE price BETWEEN 10 AND 40
  EXCEPT SELECT item FROM stock WHERE sold & 1 UNION SELECT -1 ORDER BY 1;
SELECT count(*) FROM sale WHERE (customer, count) IN (SELECT id, id % 9 FROM customer) OR item = 17 OR day LIKE '2021-_2-1%';
EXPLAIN QUERY PLAN SELECT * FROM sale, customer WHERE customer.id = customer AND profile ->> 'level' = 2 ORDER BY day;

-- Windows.
SELECT * FROM (SELECT id, rank() OVER w, ntile(7) OVER w, lag(count, 2) OVER w, cume_dist() OVER w,
                      sum(count) OVER (w ROWS BETWEEN 3 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW)
               FROM sale WHERE item < 100 WINDOW w AS (PARTITION BY item ORDER BY day, id)) WHERE id % 250 = 0;

-- Text, numbers, dates and JSON.
SELECT group_concat(substr(upper(name), 2, 6), ';' ORDER BY born, id) FROM customer WHERE name GLOB 'A*[0-3]f' AND born > '1990';
SELECT strftime('%Y %j %w', born, 'start of month', '+1 year', 'weekday 3'), julianday(born), unixepoch(born), timediff(born, '2000-02-29') FROM customer LIMIT 8;
SELECT t.value, count(*) FROM customer, json_each(profile, '$.tags') t WHERE t.key < 2 GROUP BY 1;
SELECT json_patch(json_set(profile, '$.tags[#]', 1e100), '{"level":null}'), hex(jsonb(profile)) FROM customer LIMIT 4;
SELECT 9223372036854775807 + 1, -9223372036854775807 / -1, 7 % -3, 1 / 0, 1e308 * 10, 0.1 + 0.2, -1 >> 70, ~5, 3037000500 * 3037000500,
       CAST('12.9e2x' AS REAL), CAST(-1e30 AS INTEGER), 9007199254740993 > 9007199254740992.0, 4.9e-324, typeof(2.0 * 3);
SELECT printf('%,d %10.4f %e %g %-6s| %q', 1234567890123, 2.0 / 3, 6.02e23, 1e-5, 'é', 'it''s'), quote(x'00ff'), unicode('€'),
       replace(trim('  a-b-c '), '-', '→'), instr('needle', 'dl'), length('añb'), unhex('4142');

-- Changes.
SAVEPOINT trial;
DELETE FROM customer WHERE id % 3 = 0;
SELECT count(*) FROM sale;
ROLLBACK TO trial;
RELEASE trial;
UPDATE item SET price = price * 0.9, picture = NULL FROM stock WHERE stock.item = item.id AND sold < 250 RETURNING id, taxed;
DELETE FROM sale WHERE day < '2021-06';
ALTER TABLE customer RENAME COLUMN city TO town;
ALTER TABLE sale ADD COLUMN note TEXT DEFAULT 'none';
REINDEX;
VACUUM;
SELECT count(*), max(note), sum(id), (SELECT sum(length(picture)) FROM item) FROM sale;
SELECT name, sql FROM sqlite_schema WHERE type = 'index' ORDER BY 1;
PRAGMA integrity_check;
