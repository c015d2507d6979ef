"""The tuned numbers of `auto`. None of them can change an answer: they decide only how soon it comes.

A `Pace(grace, allowance)` lets a stage do `grace` work, and `allowance` more for each tenfold fall of the residual.
"""

from mdpkit.kernels.pace import Pace

# In one call
SMALL = 100_000  # transitions; up to here, calls from Python cost more than the arithmetic
SMALL_ITERATIONS = 100  # of BiCGSTAB in all; a model that needs more needs the other stages

# By components
PARTS = 16  # the search stops at a component with more than one in so many states, since ordering would gain little
LARGE_COMPONENT = 10_000  # states; it is swept so often that a copy in the order of the sweeps pays
COMPONENT_SWEEPS = Pace(8, 14)  # a slower component costs less by Newton's method
FEW_ACTIONS = 4  # a state; with more, those sweeps cost more, and fewer are allowed
WORK_APART = 200_000  # transitions that cost as much as setting some components apart
MOST_APART = 50  # times, however small the model; the rest is then solved as a whole

# Sweeps of one policy
QUICK_SWEEPS = Pace(4, 10)  # no ordering and no linear solve beats this
PATIENT_SWEEPS = Pace(100, 100)  # a residual often stays level for a while, and then falls at once

# Outwards from a goal
FEW_GOALS = 0.02  # the share of the rows that may count as the goal
FAR = 30  # moves from the goal, beyond which the order of the sweeps matters
HIDDEN = 2  # times 1 / (1 - discount) moves from the goal, beyond which it hardly counts
WAVE_PASSES = 150  # over each state: if it needs more, Newton's method finishes sooner
ROUGH_PASSES = 40  # are then enough to give that a good start
NEAR = 10  # layers, whose changes tell early whether the values will settle

# Newton's method
BUDGET_BACKUPS, BUDGET_SWEEPS = 5, 10  # a cheap evaluation costs no more than so many of both
VECTOR_WORK = 34  # transitions that cost as much as the vector operations of a BiCGSTAB iteration, for each state
COSTLY_BACKUP = 20  # sweeps; if a backup costs more, deep evaluations pay, since they save rounds
CHEAP_ITERATIONS = 4  # of BiCGSTAB; it is tried before patient sweeps if so many fit in that budget
LOOSEST = 0.02  # the share of its residual that an evaluation may leave
TIGHTENING = 0.7  # of that share after each round without progress, since rough evaluations can make policies cycle
FAR_FROM_ROUNDING = 1e10  # times; a smaller residual is worked out again, more accurately
GROWTH = 1000  # the most that values may grow in a round, so that a poor policy cannot make them overflow
MOST_GROWTH = 1e9  # which that limit rises to as evaluations tighten, since it also holds back slow changes
ROUNDS = Pace(2, 3)  # when it is slower, the sweeps between its rounds double
MOST_SWEEPS = 32  # between two rounds
LAST_ROUND = 50  # it gives up after so many rounds without a tenfold fall,
CRAWL = 0.01  # and this many more for each state, since a change of policy may have to cross them all,
FRUITLESS = 4  # or after so many rounds that neither change the policy nor halve the residual
LAST_SWEEPS = Pace(200, 10_000)  # go on alone from there, as they cannot fail,
NEAR_ROUNDING = 1000  # unless the residual is within this factor of the rounding, where refinement does better,
SWEEPABLE = 1e-6  # or factors have failed at a discount closer to 1 than this, where sweeps would only crawl
