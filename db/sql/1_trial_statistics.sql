-- The analysis of variance of a trial in blocks, whether or not every block is complete.

-- The regularised incomplete beta function, by its power series. `a` and `b` are multiples of 1/2.
CREATE FUNCTION leafscout.incomplete_beta(x float8, a float8, b float8) RETURNS float8
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE STRICT AS $$
DECLARE
    -- The series converges quickly only below the mean, so above it the other tail is summed.
    is_mirrored boolean := x > (a + 1) / (a + b + 2);
    log_beta float8;
    term float8 := 1;
    total float8 := 1;
    terms int := 0;
BEGIN
    IF x <= 0 OR x >= 1 THEN
        RETURN (x >= 1)::int;
    ELSIF is_mirrored THEN
        SELECT 1 - x, b, a INTO x, a, b;
    END IF;
    SELECT sum(sign * (
        CASE WHEN z = floor(z) THEN 0 ELSE ln(pi()) / 2 END
        + (SELECT coalesce(sum(ln(z - step)), 0) FROM generate_series(1, ceil(z)::int - 1) step)
    )) INTO log_beta FROM (VALUES (a, 1), (b, 1), (a + b, -1)) gamma (z, sign);
    WHILE term > 1e-14 * total LOOP
        term := term * x * (a + b + terms) / (a + 1 + terms);
        total := total + term;
        terms := terms + 1;
    END LOOP;
    -- Postgres refuses a number too small to hold.
    total := total / a * exp(greatest(a * ln(x) + b * ln(1 - x) - log_beta, -600));
    RETURN CASE WHEN is_mirrored THEN 1 - total ELSE total END;
END $$;

-- `t_975` is right to three decimals. One step of the secant method adds the others, which show in
-- a trial's intervals.
CREATE FUNCTION leafscout.exact_t_975(df bigint) RETURNS float8
LANGUAGE sql IMMUTABLE PARALLEL SAFE STRICT
RETURN (
    SELECT t + 1e-4 * (tails - 0.05) / (tails - further_tails)
    FROM leafscout.t_975(df) AS t,
        leafscout.incomplete_beta(df / (df + t ^ 2), df / 2.0, 0.5) AS tails,
        leafscout.incomplete_beta(df / (df + (t + 1e-4) ^ 2), df / 2.0, 0.5) AS further_tails
);

-- The inverse of a symmetric matrix with no negative eigenvalue, by Gauss-Jordan elimination. NULL
-- if it has none.
CREATE FUNCTION leafscout.inverse(matrix float8[]) RETURNS float8[]
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE STRICT AS $$
DECLARE
    size int := array_length(matrix, 1);
    pivot float8;
    factor float8;
BEGIN
    FOR k IN 1..size LOOP
        pivot := matrix[k][k];
        IF pivot < 1e-9 THEN
            RETURN NULL;
        END IF;
        matrix[k][k] := 1;
        FOR j IN 1..size LOOP
            matrix[k][j] := matrix[k][j] / pivot;
        END LOOP;
        FOR i IN 1..size LOOP
            CONTINUE WHEN i = k OR abs(matrix[i][k]) < 1e-30;
            factor := matrix[i][k];
            matrix[i][k] := 0;
            FOR j IN 1..size LOOP
                matrix[i][j] := matrix[i][j] - factor * matrix[k][j];
            END LOOP;
        END LOOP;
    END LOOP;
    RETURN matrix;
END $$;

-- Fits `value = entry + block` to a trial's plots by least squares. An entry is what is compared: a
-- variety, a treatment, or both. Its mean is what it would average with one plot in every block,
-- and its difference is from the entry with the lowest mean. Margins are half of a 95 % interval.
--
-- The entries' own means are taken out first, which leaves one equation for each block. Then an
-- entry's mean is corrected by how far its plots lean towards good or bad blocks. In complete
-- blocks nothing leans, and the result is the textbook's.
CREATE FUNCTION leafscout.compare_entries(entries text[], blocks text[], plot_values float8[])
RETURNS TABLE (
    entry text, mean float8, margin float8, difference float8, difference_margin float8,
    p_value float8, not_compared_reason text
) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 5
BEGIN ATOMIC
    WITH plots AS MATERIALIZED (
        SELECT
            entry, y, (dense_rank() OVER (ORDER BY label))::int AS block,
            y - avg(y) OVER (PARTITION BY entry) AS off_entry,
            y - avg(y) OVER (PARTITION BY label) AS off_block
        FROM unnest(entries, blocks, plot_values) AS plot (entry, label, y) WHERE y IS NOT NULL
    ), trial AS MATERIALIZED (
        SELECT
            count(DISTINCT entry) AS entry_count, max(block) AS block_count,
            count(*) - count(DISTINCT entry) - max(block) + 1 AS df,
            sum(off_entry ^ 2) AS within_entries, sum(off_block ^ 2) AS within_blocks,
            -- The work grows with the cube of the number of blocks.
            CASE WHEN max(block) <= 50 THEN array_agg(DISTINCT block ORDER BY block) END AS numbers,
            (
                SELECT array_agg(total ORDER BY block)
                FROM (SELECT block, sum(off_entry) AS total FROM plots GROUP BY block) sums
            ) AS block_totals
        FROM plots
    ), placed AS MATERIALIZED (
        SELECT entry, plot_count, plain_mean, ARRAY(
            SELECT cardinality(array_positions(in_blocks, j)) / plot_count
            FROM unnest(numbers) j ORDER BY j
        ) AS shares
        FROM trial, (
            SELECT entry, count(*)::float8 AS plot_count, avg(y) AS plain_mean, array_agg(block) AS in_blocks
            FROM plots GROUP BY entry
        ) each_entry
    ), solved AS MATERIALIZED (
        -- The constant makes the blocks' effects sum to 0.
        SELECT leafscout.inverse(array_agg(ARRAY(
            SELECT 1::float8 / block_count + (
                SELECT sum(plot_count * shares[i] * ((i = j)::int - shares[j])) FROM placed
            )
            FROM unnest(numbers) j ORDER BY j
        ) ORDER BY i)) AS inverse
        FROM trial, unnest(numbers) i
    ), leaning AS MATERIALIZED (
        SELECT
            entry, plot_count, plain_mean,
            ARRAY(SELECT shares[i] - 1::float8 / block_count FROM unnest(numbers) i ORDER BY i) AS lean,
            ARRAY(
                SELECT sum(inverse[i][j] * (shares[j] - 1::float8 / block_count))
                FROM unnest(numbers) i, unnest(numbers) j GROUP BY i ORDER BY i
            ) AS pull
        FROM placed, trial, solved
    ), corrected AS MATERIALIZED (
        SELECT leaning.*, plain_mean - (
            SELECT sum(p * total) FROM unnest(pull, block_totals) AS block (p, total)
        ) AS mean
        FROM leaning, trial
    ), fit AS MATERIALIZED (
        SELECT
            reason,
            CASE WHEN df > 0 AND inverse IS NOT NULL THEN
                leafscout.exact_t_975(df) * sqrt(unexplained / df)
            END AS margin_of_a_plot,
            CASE WHEN reason IS NULL AND within_blocks > 1e-9 THEN
                leafscout.incomplete_beta(unexplained / within_blocks, df / 2.0, (entry_count - 1) / 2.0)
            END AS p_value
        FROM trial, solved, LATERAL (
            SELECT greatest(0, within_entries - sum(block_totals[i] * inverse[i][j] * block_totals[j]))
            FROM unnest(numbers) i, unnest(numbers) j
        ) residual (unexplained), LATERAL (
            SELECT CASE
                WHEN numbers IS NULL THEN 'too_many_blocks'
                WHEN inverse IS NULL THEN 'blocks_share_no_entry'
                WHEN entry_count = 1 THEN 'nothing_to_compare'
                WHEN df = 0 THEN 'no_replication'
            END
        ) verdict (reason)
    )
    SELECT
        e.entry, coalesce(e.mean, e.plain_mean),
        margin_of_a_plot * sqrt(1 / e.plot_count + spread.own),
        e.mean - best.mean,
        CASE WHEN e.entry <> best.entry THEN
            margin_of_a_plot * sqrt(1 / e.plot_count + 1 / best.plot_count + spread.apart)
        END,
        fit.p_value, fit.reason
    FROM corrected e, fit, (SELECT * FROM corrected ORDER BY mean, entry LIMIT 1) best, LATERAL (
        SELECT sum(l * p) AS own, sum((l - best_l) * (p - best_p)) AS apart
        FROM unnest(e.lean, e.pull, best.lean, best.pull) AS block (l, p, best_l, best_p)
    ) spread;
END;
