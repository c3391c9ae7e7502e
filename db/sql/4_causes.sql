-- Pools sick leaves' candidates into a survey's likeliest causes.

-- A sick leaf's one vote, shared among its candidates by their probabilities.
-- - A candidate that is not among the ranked classes gets the probability that those leave over.
-- - `other_cause` is as likely as all the classes together, if it comes first.
-- - A leaf from before candidates were stored has its name, or else its ranked diseases.
CREATE FUNCTION leafscout.cause_shares(disease text, candidates text[], names text[], chances float8[])
RETURNS TABLE (cause text, share float8) LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 2
BEGIN ATOMIC
    SELECT cause, probability / sum(probability) OVER ()
    FROM unnest(coalesce(
        candidates,
        CASE WHEN disease <> 'unidentified' THEN ARRAY[disease] END,
        array_remove(names, 'healthy')
    )) WITH ORDINALITY AS candidate (cause, place)
    CROSS JOIN LATERAL (
        SELECT greatest(0.001, CASE
            WHEN cause = ANY (names) THEN chances[array_position(names, cause)]
            WHEN place = 1 THEN 1
            ELSE 1 - chances[1] - coalesce(chances[2], 0) - coalesce(chances[3], 0)
        END)
    ) chance (probability);
END;

-- The fewest causes that hold 80 % of the votes, and at most three. They come likeliest first.
CREATE FUNCTION leafscout.short_list(causes text[], shares float8[]) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN causes[1 : CASE WHEN shares[1] >= 0.8 THEN 1 WHEN shares[1] + shares[2] >= 0.8 THEN 2 ELSE 3 END];
