-- One candidate's driven legs, as a list. Having no subquery, it costs nothing to a query that does not ask for it.
-- Read it from the bottom: codes, the sequence of rows, each vehicle's rows, their legs, and the legs' times.
-- A vehicle arrives when it would have without waiting since the stop that held it up the most. All counts from 1.
flatten([
    [
        {{
            'vehicle': {fleet}.vehicles[vehicle],
            'position': place::bigint,
            'origin': {fleet}.places[leg.origin],
            'destination': {fleet}.places[leg.destination],
            'distance': {fleet}.distance[(leg.origin - 1) * {places} + leg.destination],
            'arrival': {arrival},
            'load': {load}
        }}
        for leg, place in timed.legs if len(timed.legs) > 1
    ]
    for timed, vehicle in [
        {{
            'legs': spanned.legs,
            'spans': spanned.spans,
            'demands': [leg.demand for leg in spanned.legs],
            'delays': [leg.opens - list_sum(list_prepend(0, spanned.spans)[:place]) for leg, place in spanned.legs]
        }}
        for spanned in [
            {{
                'legs': legs,
                'spans': [leg.service + {fleet}.duration[(leg.origin - 1) * {places} + leg.destination] for leg in legs]
            }}
            for legs in [
                [
                    {{
                        'origin': {fleet}.place[previous],
                        'destination': {fleet}.place[own[place]],
                        'opens': {fleet}.opens[previous],
                        'service': {fleet}.service[previous],
                        'demand': {fleet}.demand[own[place]]
                    }}
                    for previous, place in list_prepend(own[-1], own)[:-2]
                ]
                for own in [
                    [plan.sequence[plan.ends[vehicle] + 2:plan.ends[vehicle + 1] + 1] for vehicle in range(1, {vehicles} + 1)]
                    for plan in [
                        {{'sequence': list_grade_up(codes), 'ends': list_prepend(-1, codes[{stops} + 1:])}}
                        for codes in [list_append({codes}, {stops} + {vehicles} - 1)]
                    ]
                ][1]
            ]
        ]
    ]
])
