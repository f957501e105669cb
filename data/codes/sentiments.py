"""The 30 sentiments of the Pitt Image Ads data set (Hussain et al., 2017), in the order of their ids.

Each is what an ad makes its viewer feel. The names are the data set's; the descriptions are this project's.
"""

SENTIMENTS = {
    "active": "sport and exercise, energy, an adventure outdoors",
    "afraid": "fear, horror, a deadly threat",
    "alarmed": "a worrying warning, a danger to health",
    "alert": "paying attention, a notice worth knowing",
    "amazed": "wonder, an astonishing sight",
    "amused": "a joke, a funny picture",
    "angry": "outrage, injustice",
    "calm": "peace and quiet, comfort",
    "cheerful": "smiles, a sunny mood",
    "confident": "self assurance, strength and health",
    "conscious": "awareness of a problem, responsibility",
    "creative": "a clever visual idea, invention",
    "disturbed": "a shocking picture, disgust",
    "eager": "appetite, tasty food, a cold drink",
    "educated": "facts and information, learning",
    "emotional": "a touching moment, nostalgia",
    "empathetic": "pity for a victim, compassion",
    "fashionable": "style, elegance, designer clothes",
    "feminine": "a woman's beauty, makeup, girlishness",
    "grateful": "giving thanks",
    "inspired": "motivation, ambition, hope",
    "jealous": "envy",
    "loving": "romance, affection",
    "manly": "masculinity, a rugged man",
    "persuaded": "a convincing argument, a good offer",
    "pessimistic": "gloom, doubt",
    "proud": "patriotism, the flag",
    "sad": "sorrow, loneliness",
    "thrifty": "saving money, low prices, a discount",
    "youthful": "children, toys and cartoons, being young",
}
